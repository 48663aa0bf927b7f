//! The barrier protocol: the length of the wait queue is the count of arrivals.
//!
//! The last thread of a round notifies all the waiters instead of joining them. That empties the
//! queue for the next round, however slowly this round's threads wake. A thread that gives up
//! leaves the queue, and so no longer counts.
//!
//! **Orderings.** Everything is under the wait queue's lock.
//!
//! Loom models: `barrier`.

use crate::rt::park::{Wait, WaitError, WaitQueue, wait_until_notified};
use crate::util::shim::Lock;

#[derive(Default)]
pub(crate) struct RawBarrier(Lock<WaitQueue>);

impl RawBarrier {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self(Lock::new(WaitQueue::new()))
    }

    /// Waits until `parties` threads have come. Returns whether this was the last.
    #[inline]
    pub(crate) fn wait(&self, parties: usize, wait: &Wait) -> Result<bool, WaitError> {
        let mut waiters = self.0.lock();
        if waiters.len() + 1 >= parties {
            waiters.wake_all();
            return Ok(true);
        }
        let ticket = waiters.join();
        wait_until_notified(&self.0, waiters, ticket, wait).map(|()| false)
    }
}
