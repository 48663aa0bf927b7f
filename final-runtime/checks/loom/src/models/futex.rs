use std::rc::Rc;

use super::{Data, check, share, start_timer};
use crate::doorbell::Doorbell;
use crate::futex_table::{Bucket, Outcome, Waiter};
use crate::rt::park::Wait;
use crate::util::shim::Ordering::Relaxed;
use crate::util::shim::{AtomicBool, AtomicU32};

const ALL: usize = usize::MAX;

/// Two futexes in one bucket. Their words order nothing, so the table has to.
#[derive(Default)]
struct Futexes {
    bucket: Bucket,
    words: [AtomicU32; 2],
    doorbell: Doorbell,
    is_stopping: AtomicBool,
    data: Data,
}

fn address(futex: usize) -> usize {
    4 * (futex + 1)
}

impl Futexes {
    fn wait(&self, futex: usize, wait: Wait) -> Outcome {
        let is_unchanged = || self.words[futex].load(Relaxed) == 0;
        self.bucket
            .wait(address(futex), Waiter::Ordinary, is_unchanged, &wait)
    }

    fn change(&self, futex: usize) {
        self.words[futex].store(1, Relaxed);
    }

    fn wake(&self, futex: usize, count: usize) -> usize {
        if self.bucket.may_have_waiters() {
            self.bucket.wake(address(futex), count)
        } else {
            0
        }
    }

    /// Does what a signal handler does to wake, apart from ringing the doorbell.
    fn defer_wake(&self, futex: usize) -> bool {
        let is_needed = self.bucket.may_have_waiters();
        if is_needed {
            self.bucket.defer_wake(address(futex));
        }
        is_needed
    }

    /// Every waiter has returned, so a wake must be able to skip the lock again.
    fn assert_unused(&self) {
        assert!(!self.bucket.may_have_waiters());
    }
}

fn count_woken(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|&&it| it == Outcome::Woken).count()
}

#[test]
fn a_waiter_sees_the_change_or_is_woken() {
    check(4, || {
        let futexes = Rc::new(Futexes::default());
        let waiter = share(&futexes, |it| it.wait(0, Wait::FOREVER));
        futexes.change(0);
        let woken = futexes.wake(0, 1);
        let expected = [Outcome::WordChanged, Outcome::Woken][woken];
        assert_eq!(waiter.join(), expected);
        futexes.assert_unused();
    });
}

#[test]
fn a_wake_is_not_spent_on_a_waiter_that_reports_a_timeout() {
    check(3, || {
        let futexes = Rc::new(Futexes::default());
        let waiter = share(&futexes, |it| it.wait(0, Wait::TIMED));
        start_timer(&waiter.thread);
        let woken = futexes.wake(0, 1);
        assert_eq!(waiter.join(), [Outcome::TimedOut, Outcome::Woken][woken]);
        futexes.assert_unused();
    });
}

#[test]
fn a_wake_of_one_leaves_the_other_for_the_next() {
    check(3, || {
        let futexes = Rc::new(Futexes::default());
        let waiters = [(); 2].map(|()| share(&futexes, |it| it.wait(0, Wait::FOREVER)));
        futexes.change(0);
        let woken = [futexes.wake(0, 1), futexes.wake(0, 1)];
        assert!(woken[0] <= 1 && woken[1] <= woken[0]);
        let outcomes = waiters.map(|waiter| waiter.join());
        assert_eq!(count_woken(&outcomes), woken[0] + woken[1]);
        futexes.assert_unused();
    });
}

#[test]
fn a_wake_reaches_only_its_own_address_in_a_bucket() {
    check(3, || {
        let futexes = Rc::new(Futexes::default());
        let waiters = [0, 1].map(|futex| share(&futexes, move |it| it.wait(futex, Wait::FOREVER)));
        for (futex, waiter) in waiters.into_iter().enumerate() {
            futexes.change(futex);
            let woken = futexes.wake(futex, ALL);
            assert_eq!(count_woken(&[waiter.join()]), woken);
        }
        futexes.assert_unused();
    });
}

#[test]
fn a_deferred_wake_shows_the_waiter_what_came_before_it() {
    check(3, || {
        let futexes = Rc::new(Futexes::default());
        let waiter = share(&futexes, |it| {
            if it.wait(0, Wait::FOREVER) == Outcome::Woken {
                assert_eq!(it.data.get(), 1);
            }
        });
        // It was rung for another bucket, so the doorbell orders nothing here.
        let server = share(&futexes, |it| it.bucket.serve_deferred());
        futexes.change(0);
        let is_needed = futexes.bucket.may_have_waiters();
        // This comes after the fence, which would release it too.
        futexes.data.add(1);
        if is_needed {
            futexes.bucket.defer_wake(address(0));
        }
        server.join();
        futexes.bucket.serve_deferred();
        waiter.join();
    });
}

#[test]
fn deferred_wakes_of_two_addresses_both_arrive() {
    check(3, || {
        let futexes = Rc::new(Futexes::default());
        let waiters = [0, 1].map(|futex| share(&futexes, move |it| it.wait(futex, Wait::FOREVER)));
        for futex in [0, 1] {
            futexes.change(futex);
            futexes.defer_wake(futex);
        }
        futexes.bucket.serve_deferred();
        for waiter in waiters {
            assert_ne!(waiter.join(), Outcome::TimedOut);
        }
        futexes.assert_unused();
    });
}

#[test]
fn the_doorbell_brings_a_server_for_each_deferred_wake() {
    check(2, || {
        let futexes = Rc::new(Futexes::default());
        let waiters = [0, 1].map(|futex| share(&futexes, move |it| it.wait(futex, Wait::FOREVER)));
        let server = share(&futexes, |it| {
            while !it.is_stopping.load(Relaxed) {
                it.doorbell.wait();
                it.bucket.serve_deferred();
            }
        });
        for futex in [0, 1] {
            futexes.change(futex);
            if futexes.defer_wake(futex) {
                futexes.doorbell.ring();
            }
        }
        for waiter in waiters {
            assert_ne!(waiter.join(), Outcome::TimedOut);
        }
        futexes.is_stopping.store(true, Relaxed);
        futexes.doorbell.ring();
        server.join();
        futexes.assert_unused();
    });
}
