use std::rc::Rc;

use super::{Data, check, share};
use crate::completion::Completion;
use crate::latch::Latch;
use crate::results::Results;
use crate::rt::park::Wait;

#[test]
fn an_owner_waits_for_a_thread_that_its_child_has_spawned() {
    check(4, || {
        let scope = Rc::<(Latch, [Data; 2])>::default();
        let for_grandchild = Rc::clone(&scope);
        scope.0.count_in();
        share(&scope, move |(latch, borrowed)| {
            latch.count_in();
            share(&for_grandchild, |(latch, borrowed)| {
                borrowed[1].add(1);
                latch.count_out();
            });
            borrowed[0].add(1);
            latch.count_out();
        });
        scope.0.wait();
        assert_eq!(scope.1.each_ref().map(Data::get), [1, 1]);
    });
}

#[test]
fn an_owner_hears_of_one_ending_while_another_thread_runs() {
    check(4, || {
        let scope = Rc::new((Latch::default(), Completion::new()));
        let (latch, completion) = &*scope;
        latch.count_in();
        latch.count_in();
        share(&scope, |(latch, completion)| {
            // SAFETY: this is the only producer, and it calls this once.
            unsafe { completion.store(()) };
            latch.count_out();
        });
        latch.wait_for_an_ending(|| completion.is_stored());
        // The other thread ends only now, as it would if the owner had still to start it.
        share(&scope, |(latch, _)| latch.count_out());
        latch.wait();
        assert!(completion.is_stored());
    });
}

#[test]
fn two_readers_share_a_result_and_both_learn_of_a_task_that_gave_none() {
    check(3, || {
        let results = Rc::new(Results::new());
        let (kept, dropped) = (results.expect_one(), results.expect_one());
        let read_all = |results: &Results<u32>| -> u32 {
            std::iter::from_fn(|| results.next(&Wait::FOREVER).unwrap()).sum()
        };
        let readers = [(); 2].map(|()| share(&results, read_all));
        drop(dropped);
        kept.complete(7);
        assert_eq!(readers.map(|reader| reader.join()).iter().sum::<u32>(), 7);
    });
}
