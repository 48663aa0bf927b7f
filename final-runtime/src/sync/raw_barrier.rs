//! The barrier protocol: the line itself is the count of arrivals.
//!
//! The thread that would complete the line notifies it instead of joining it. That
//! empties the line for the next round, however slowly this round's threads wake. One
//! that gives up leaves the line, and so no longer counts.
//!
//! **Orderings.** Everything is under the line's lock.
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
        let mut line = self.0.lock();
        if line.len() + 1 >= parties {
            line.notify_all();
            return Ok(true);
        }
        let ticket = line.join();
        wait_until_notified(&self.0, line, ticket, wait).map(|()| false)
    }
}
