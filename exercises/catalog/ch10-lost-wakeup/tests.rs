//! These let each waiter settle before the count goes down, so they never race.

use std::sync::Arc;

use super::exercise::Latch;

mod behaviour {
    use super::*;

    #[test]
    fn the_last_count_opens_the_latch() {
        let latch = Latch::new(2);
        latch.count_down();
        assert!(!latch.is_open());
        latch.count_down();
        assert!(latch.is_open());
        support::waiting("the test", "a latch that is open", || latch.wait());
    }

    #[test]
    fn every_waiter_is_released() {
        let latch = Arc::new(Latch::new(1));
        let waiters = ["first", "second", "third"].map(|name| {
            let latch = latch.clone();
            support::spawn(name, move || {
                support::waiting(name, "the latch", || latch.wait());
                latch.is_open()
            })
        });
        support::wait_until("three threads on the list", || latch.waiting() >= 3);
        latch.count_down();
        assert_eq!(waiters.map(|waiter| waiter.join()), [true; 3]);
    }
}
