//! The readiness protocol: no event is lost between a failed attempt and a park.
//!
//! An edge-triggered poller reports a change once. So there is no "ready" flag to
//! clear at the wrong moment, only a count of events. A thread reads the count,
//! makes its attempt, and on would-block parks until the count has moved. An event
//! that came after the attempt has moved it, whether or not the thread had parked.
//!
//! **Orderings.** The poller raises the count and wakes the line under `waiters`,
//! and a thread compares the count and joins the line under it. The lock orders
//! all of that. The data itself travels through the kernel.
//!
//! Loom models: `readiness`.

use crate::shim::Ordering::{Acquire, Relaxed, Release};
use crate::shim::{AtomicBool, AtomicU64, Lock};
use crate::thread::{GaveUp, Wait};
use crate::wait_queue::WaitQueue;

/// The count of events, as read before an attempt.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot(u64);

/// One direction of one descriptor.
#[derive(Default)]
pub(crate) struct Readiness {
    events: AtomicU64,
    /// One more than the count at which an attempt last emptied the descriptor.
    drained_before: AtomicU64,
    /// Whether there may be something to read that no new event will announce,
    /// such as the end of the stream behind its last bytes.
    unusual: AtomicBool,
    waiters: Lock<WaitQueue>,
}

impl Readiness {
    #[inline]
    pub(crate) fn snapshot(&self) -> Snapshot {
        // Acquire pairs with `notify`, so that `unusual` is as new as the count.
        Snapshot(self.events.load(Acquire))
    }

    /// Notes that the attempt after `snapshot` succeeded and left nothing behind.
    #[inline]
    pub(crate) fn note_drained(&self, snapshot: Snapshot) {
        self.drained_before.store(snapshot.0 + 1, Relaxed);
    }

    /// Whether an attempt may be skipped, because anything that it could find is
    /// still to be announced. This saves a system call on each request.
    #[inline]
    pub(crate) fn is_drained(&self, snapshot: Snapshot) -> bool {
        self.drained_before.load(Relaxed) == snapshot.0 + 1 && !self.unusual.load(Relaxed)
    }

    /// Waits for an event later than `snapshot`.
    #[inline(always)]
    pub(crate) fn wait(&self, snapshot: Snapshot, wait: &Wait) -> Result<(), GaveUp> {
        let has_moved = || self.events.load(Relaxed) != snapshot.0;
        let ticket = {
            let mut waiters = self.waiters.lock();
            if has_moved() {
                return Ok(());
            }
            waiters.join()
        };
        loop {
            if let Err(gave_up) = wait.check() {
                self.waiters.lock().leave(ticket);
                return Err(gave_up);
            }
            wait.park();
            // Whoever moved the count takes this thread out of the line.
            if has_moved() {
                return Ok(());
            }
        }
    }

    pub(crate) fn notify(&self, unusual: bool) {
        if unusual {
            self.unusual.store(true, Relaxed);
        }
        let mut waiters = self.waiters.lock();
        self.events.fetch_add(1, Release);
        waiters.notify_all();
    }
}
