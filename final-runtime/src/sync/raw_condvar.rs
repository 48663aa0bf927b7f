//! The condition variable protocol.
//!
//! A waiter joins the line *before* it unlocks the mutex, so a notification that
//! follows a change made under that mutex finds it there. A notification takes the
//! waiter out of the line. A waiter that gives up takes itself out, and if it finds
//! that it is out already, it was notified and says so; no notification is spent on
//! a thread that reports a timeout.
//!
//! **Orderings.** Everything is under the line's lock.
//!
//! Loom models: `condvar`.

use crate::rt::park::{Wait, WaitError, WaitQueue, wait_until_notified};
use crate::util::shim::Lock;

#[derive(Default)]
pub(crate) struct RawCondvar {
    waiters: Lock<WaitQueue>,
}

impl RawCondvar {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            waiters: Lock::new(WaitQueue::new()),
        }
    }

    /// Calls `unlock`, and waits for a notification.
    #[inline(always)]
    pub(crate) fn wait(&self, unlock: impl FnOnce(), wait: &Wait) -> Result<(), WaitError> {
        let ticket = self.waiters.lock().join();
        unlock();
        // It has hardly ever been notified yet, so it parks before it first looks.
        wait.park();
        wait_until_notified(&self.waiters, self.waiters.lock(), ticket, wait)
    }

    #[inline]
    pub(crate) fn notify_one(&self) {
        let waiter = self.waiters.lock().notify_oldest();
        if let Some(waiter) = waiter {
            waiter.wake();
        }
    }

    pub(crate) fn notify_all(&self) {
        self.waiters.lock().notify_all();
    }
}
