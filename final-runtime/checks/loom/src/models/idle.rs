//! A counter with relaxed orderings stands in for crossbeam-deque's queues, so the
//! protocol gets no ordering from them.

use std::rc::Rc;

use loom::sync::Notify;

use super::{check, share};
use crate::idle::Idle;
use crate::util::shim::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
struct Pool {
    idle: Idle<usize>,
    queued: AtomicUsize,
    parkers: [Notify; 2],
}

impl Pool {
    fn wake(&self, sleeper: Option<usize>) {
        if let Some(carrier) = sleeper {
            self.parkers[carrier].notify();
        }
    }

    fn spawn(&self) {
        self.queued.fetch_add(1, Relaxed);
        self.wake(self.idle.work_added());
    }

    /// Takes one thread, which then keeps the carrier busy for ever.
    fn carrier(&self, me: usize) {
        let has_work = || self.queued.load(Relaxed) > 0;
        self.idle.start_searching();
        while self
            .queued
            .fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1))
            .is_err()
        {
            self.idle
                .sleep_unless(&me, has_work, || self.parkers[me].wait());
        }
        self.wake(self.idle.stop_searching(has_work));
    }
}

#[test]
fn a_spawn_wakes_a_carrier_that_is_falling_asleep() {
    check(5, || {
        let pool = Rc::new(Pool::default());
        let carrier = share(&pool, |pool| pool.carrier(0));
        pool.spawn();
        carrier.join();
    });
}

#[test]
fn the_last_searcher_wakes_a_sleeper_for_the_work_that_it_leaves() {
    check(2, || {
        let pool = Rc::new(Pool::default());
        let carriers = [0, 1].map(|me| share(&pool, move |pool| pool.carrier(me)));
        pool.spawn();
        pool.spawn();
        carriers.into_iter().for_each(|carrier| carrier.join());
    });
}

#[test]
fn a_searcher_that_is_not_the_last_has_its_stolen_work_seen() {
    check(3, || {
        let pool = Rc::new(Pool::default());
        pool.idle.start_searching();
        let other = share(&pool, |pool| pool.carrier(1));
        // It has stolen two threads, and queues one without announcing it.
        pool.queued.fetch_add(1, Relaxed);
        pool.wake(pool.idle.stop_searching(|| pool.queued.load(Relaxed) > 0));
        other.join();
    });
}
