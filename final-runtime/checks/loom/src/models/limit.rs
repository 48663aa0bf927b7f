use std::rc::Rc;

use super::{check, share};
use crate::completion::Completion;
use crate::limit::ThreadLimit;
use crate::rt::park::Wait;

#[test]
fn one_of_two_spawns_gets_the_last_place() {
    check(4, || {
        let limit = Rc::new(ThreadLimit::new(1));
        let other = share(&limit, ThreadLimit::take_place);
        assert_ne!(limit.take_place(), other.join());
    });
}

#[test]
fn a_spawn_that_follows_a_join_finds_room() {
    check(4, || {
        let shared = Rc::new((ThreadLimit::new(1), Completion::new()));
        assert!(shared.0.take_place());
        // SAFETY: this is the only producer, and it keeps to the order.
        share(&shared, |(limit, completion)| unsafe {
            completion.store(());
            limit.give_place_back();
            completion.finish();
        });
        // SAFETY: this is the only owner.
        unsafe { shared.1.wait(&Wait::FOREVER) }.unwrap();
        assert!(shared.0.take_place());
    });
}
