//! The shutdown protocol: the carriers stop together, and only when no thread is left.
//!
//! ```text
//! open  --close-->  closing  --try_stop, with no thread left-->  stopped
//! ```
//!
//! A carrier calls `try_stop` before it sleeps, so the last to run out of work finds that no
//! thread is left. Whoever changes what `try_stop` would answer interrupts the sleepers.
//!
//! **Orderings.** Stopping and a spawn from outside both happen under one lock, so they never
//! cross. `closing` only saves taking that lock. A carrier that reads it stale has an interrupt
//! coming.
//!
//! Loom models: `shutdown`.

use crossbeam_utils::CachePadded;

use super::live_count::{Counter, LiveCount};
use crate::util::shim::Ordering::Relaxed;
use crate::util::shim::{AtomicBool, Lock};

pub(crate) struct Shutdown {
    /// One for each worker, and a last one for everything outside the carriers.
    counters: Box<[CachePadded<Counter>]>,
    closing: AtomicBool,
    stopped: CachePadded<Lock<bool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Stop {
    NotYet,
    /// The caller must interrupt the carriers that sleep.
    JustNow,
    Earlier,
}

impl Shutdown {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            counters: (0..=workers).map(|_| CachePadded::default()).collect(),
            closing: AtomicBool::new(false),
            stopped: CachePadded::default(),
        }
    }

    /// A spawn may be counted here only by a live thread, which shows that it is not too late.
    #[inline]
    pub(crate) fn counter(&self, worker: Option<usize>) -> &Counter {
        &self.counters[worker.unwrap_or(self.counters.len() - 1)]
    }

    pub(crate) fn count(&self) -> LiveCount {
        LiveCount::sum(self.counters.iter().map(|counter| &**counter))
    }

    /// Counts a thread that no live thread has spawned, unless the carriers have stopped.
    #[must_use]
    pub(crate) fn admit_from_outside(&self) -> bool {
        let stopped = self.stopped.lock();
        if !*stopped {
            self.counter(None).count_spawn();
        }
        !*stopped
    }

    pub(crate) fn has_stopped(&self) -> bool {
        *self.stopped.lock()
    }

    pub(crate) fn close(&self) {
        self.closing.store(true, Relaxed);
    }

    pub(crate) fn try_stop(&self) -> Stop {
        if !self.closing.load(Relaxed) {
            return Stop::NotYet;
        }
        let mut stopped = self.stopped.lock();
        if *stopped {
            return Stop::Earlier;
        }
        *stopped = self.count().live() == 0;
        if *stopped {
            Stop::JustNow
        } else {
            Stop::NotYet
        }
    }
}
