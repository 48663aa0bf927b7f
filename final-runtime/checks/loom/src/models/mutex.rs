use std::rc::Rc;

use super::fixtures::mutex::Guarded;
use super::{check, share, start_timer};
use crate::rt::park::Wait;

#[test]
fn three_threads_exclude_each_other_and_all_get_in() {
    check(3, || {
        let mutex = Rc::new(Guarded::default());
        let others = [(); 2].map(|()| share(&mutex, |mutex| mutex.increment(Wait::FOREVER)));
        mutex.increment(Wait::FOREVER);
        assert_eq!(others.map(|other| other.join()), [1, 1]);
        assert_eq!(mutex.data.get(), 3);
    });
}

#[test]
fn a_lock_that_is_offered_to_a_starving_waiter_reaches_it() {
    check(5, || {
        let mutex = Rc::new(Guarded::default());
        let waiter = share(&mutex, |mutex| mutex.increment(Wait::FOREVER));
        (0..3).for_each(|_| assert_eq!(mutex.increment(Wait::FOREVER), 1));
        waiter.join();
        assert_eq!(mutex.data.get(), 4);
    });
}

#[test]
fn when_a_timeout_races_the_unlock_the_next_waiter_gets_the_lock() {
    check(2, || {
        let mutex = Rc::new(Guarded::default());
        mutex.lock(Wait::FOREVER).unwrap();
        let hasty = share(&mutex, |mutex| mutex.increment(Wait::TIMED));
        let patient = share(&mutex, |mutex| mutex.increment(Wait::FOREVER));
        start_timer(&hasty.thread);
        mutex.raw.unlock();
        assert_eq!(hasty.join() + patient.join(), mutex.data.get());
    });
}
