use std::rc::Rc;

use super::{Data, check, share, start_timer};
use crate::raw_semaphore::RawSemaphore;
use crate::rt::park::Wait;

fn acquire(semaphore: &RawSemaphore, wait: Wait) -> bool {
    semaphore.try_acquire() || semaphore.acquire_contended(&wait).is_ok()
}

fn visit_with_timeout(semaphore: &RawSemaphore) {
    if acquire(semaphore, Wait::TIMED) {
        semaphore.release(1);
    }
}

#[test]
fn one_permit_is_a_lock() {
    fn visit((semaphore, data): &(RawSemaphore, Data)) {
        acquire(semaphore, Wait::FOREVER);
        data.add(1);
        semaphore.release(1);
    }
    check(2, || {
        let shared = Rc::new((RawSemaphore::default(), Data::default()));
        shared.0.release(1);
        let others = [(); 2].map(|()| share(&shared, visit));
        visit(&shared);
        others.into_iter().for_each(|other| other.join());
        assert_eq!((shared.0.permits(), shared.1.get()), (1, 3));
    });
}

#[test]
fn one_release_of_two_permits_reaches_two_waiters() {
    check(3, || {
        let semaphore = Rc::new(RawSemaphore::default());
        let waiters = [(); 2].map(|()| share(&semaphore, |it| acquire(it, Wait::FOREVER)));
        semaphore.release(2);
        assert_eq!(waiters.map(|waiter| waiter.join()), [true; 2]);
    });
}

#[test]
fn a_timeout_that_races_a_release_leaves_the_permit_to_the_next() {
    check(2, || {
        let semaphore = Rc::new(RawSemaphore::default());
        let hasty = share(&semaphore, visit_with_timeout);
        let patient = share(&semaphore, |semaphore| acquire(semaphore, Wait::FOREVER));
        start_timer(&hasty.thread);
        semaphore.release(1);
        hasty.join();
        assert!(patient.join());
        assert_eq!(semaphore.permits(), 0);
    });
}
