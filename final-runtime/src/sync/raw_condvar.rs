//! The condition variable protocol.
//!
//! A waiter joins the wait queue *before* it unlocks the mutex, so a notification that follows a
//! change made under that mutex finds it there. A notification removes the waiter from the queue.
//! A waiter that gives up removes itself. If it has been removed already, it was notified, and it
//! reports that. So no notification is used up by a thread that reports a timeout.
//!
//! **Orderings.** Everything is under the wait queue's lock.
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
    #[inline]
    pub(crate) fn wait(&self, unlock: impl FnOnce(), wait: &Wait) -> Result<(), WaitError> {
        let ticket = self.waiters.lock().join();
        unlock();
        // A notification seldom comes this soon, so the thread parks before it checks for one.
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
        self.waiters.lock().wake_all();
    }
}
