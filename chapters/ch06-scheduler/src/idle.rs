//! Putting a carrier to sleep without missing the work that arrives meanwhile.
//!
//! A carrier says that it is asleep and then looks at the queues once more. A waker
//! fills a queue and then looks for a sleeper. Each has a `SeqCst` fence in between, so
//! at least one sees the other. Chapter 10's `no_carrier_sleeps_through_work` checks it.

// ANCHOR: imports
use std::sync::atomic::Ordering::{AcqRel, Acquire, SeqCst};

use crate::primitives::{AtomicBool, Condvar, Mutex, fence};
// ANCHOR_END: imports

// ANCHOR: bed
/// Where one carrier sleeps.
#[derive(Default)]
pub struct Bed {
    asleep: AtomicBool,
    lock: Mutex<()>,
    alarm: Condvar,
}
// ANCHOR_END: bed

impl Bed {
    // ANCHOR: sleep
    /// Blocks until [`Bed::wake`], unless a last look finds a reason to stay up.
    pub fn sleep_unless(&self, stay_up: impl FnOnce() -> bool) {
        self.asleep.swap(true, AcqRel);
        fence(SeqCst);
        if stay_up() {
            self.asleep.swap(false, AcqRel);
            return;
        }
        let mut lock = self.lock.lock().unwrap();
        while self.asleep.load(Acquire) {
            lock = self.alarm.wait(lock).unwrap();
        }
    }
    // ANCHOR_END: sleep

    // ANCHOR: wake
    /// Wakes the carrier, and says whether it was asleep. Queue the work first.
    pub fn wake(&self) -> bool {
        fence(SeqCst);
        // While carriers are busy, this costs one load and takes no lock.
        let was_asleep = self.asleep.load(Acquire) && self.asleep.swap(false, AcqRel);
        if was_asleep {
            let _lock = self.lock.lock().unwrap();
            self.alarm.notify_one();
        }
        was_asleep
    }
    // ANCHOR_END: wake
}
