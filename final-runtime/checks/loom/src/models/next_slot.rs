use std::rc::Rc;

use super::{check, share};
use crate::next_slot::NextSlot;
use crate::rt::task::Runnable;

#[test]
fn each_thread_is_taken_once_and_with_its_data() {
    check(3, || {
        let slot = Rc::new(NextSlot::new());
        let put = |slot: &NextSlot, number| {
            let displaced = slot.replace(Some(Runnable::woken(number)));
            displaced.map(Runnable::run)
        };
        let take = |slot: &NextSlot| slot.take().map(Runnable::run);
        let thief = share(&slot, take);
        let waker = share(&slot, move |slot| put(slot, 2));

        let taken = [
            put(&slot, 1),
            take(&slot),
            waker.join(),
            thief.join(),
            take(&slot),
        ];
        let mut numbers: Vec<_> = taken.into_iter().flatten().collect();
        numbers.sort_unstable();
        assert_eq!(numbers, [1, 2]);
    });
}
