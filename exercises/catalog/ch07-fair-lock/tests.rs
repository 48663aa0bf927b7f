//! These let each waiter settle before the next step. The models try the races.

use std::sync::{Arc, Mutex};

use super::exercise::FairLock;

mod behaviour {
    use super::*;

    #[test]
    fn it_is_held_from_lock_to_unlock() {
        let lock = FairLock::unlocked();
        assert!(lock.try_lock());
        assert!(!lock.try_lock());
        lock.unlock();
        support::waiting("the test", "a lock that is free", || lock.lock());
        assert!(!lock.try_lock());
        assert_eq!(lock.waiting(), 0);
        lock.unlock();
        assert!(lock.try_lock());
    }

    #[test]
    fn threads_are_served_in_order_of_arrival() {
        let (lock, order) = (
            Arc::new(FairLock::unlocked()),
            Arc::new(Mutex::new(Vec::new())),
        );
        lock.lock();
        let waiters = [1, 2, 3, 4].map(|place| {
            let (theirs, order, name) = (lock.clone(), order.clone(), format!("waiter {place}"));
            let waiter = support::spawn(&name.clone(), move || {
                support::waiting(&name, "the lock", || theirs.lock());
                order.lock().unwrap().push(place);
                theirs.unlock();
            });
            support::wait_until(&format!("a line of {place}"), || lock.waiting() == place);
            waiter
        });
        lock.unlock();
        support::waiting("the first owner", "a second turn", || lock.lock());
        assert_eq!(
            *order.lock().unwrap(),
            [1, 2, 3, 4],
            "these went before its second turn"
        );
        waiters.into_iter().for_each(support::Spawned::join);
    }
}
