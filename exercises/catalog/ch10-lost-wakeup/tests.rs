//! These let each waiter settle before the count goes down, so they never race.

mod behaviour {
    use std::sync::Arc;
    use std::time::Duration;

    use crate::plain::exercise::Latch;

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
        support::waiting("the test", "three threads on the list", || {
            while latch.waiting() < 3 {
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        latch.count_down();
        assert_eq!(waiters.map(|waiter| waiter.join()), [true; 3]);
    }
}
