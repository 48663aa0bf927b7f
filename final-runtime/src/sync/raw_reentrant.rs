//! The reentrant lock protocol: a mutex that its holder may take again.
//!
//! It identifies its holder by [`ThreadId`](task::ThreadId), which differs for every virtual
//! thread and OS thread.
//!
//! **Orderings.** Only the holder changes `owner` and `depth`, and the mutex orders one
//! holder after another. The holder clears `owner` before it unlocks, so a thread finds
//! its own id there only while it has the lock.
//!
//! Loom models: `reentrant`.

use super::raw_mutex::RawMutex;
use crate::rt::park::Wait;
use crate::rt::task::{self, Owner};
use crate::util::shim::AtomicUsize;
use crate::util::shim::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct RawReentrantLock {
    mutex: RawMutex,
    owner: Owner,
    depth: AtomicUsize,
}

impl RawReentrantLock {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            mutex: RawMutex::new(),
            owner: Owner::new(),
            depth: AtomicUsize::new(0),
        }
    }

    pub(crate) fn lock(&self) {
        let caller = Some(task::current_id());
        if self.owner.get() != caller && !self.mutex.try_lock() {
            self.mutex
                .lock_contended(&Wait::on(self.owner.blocker()))
                .expect("there is no deadline");
        }
        self.owner.set(caller);
        self.depth.fetch_add(1, Relaxed);
    }

    /// Undoes one `lock` of the caller's.
    pub(crate) fn unlock(&self) {
        if self.depth.fetch_sub(1, Relaxed) == 1 {
            self.owner.set(None);
            self.mutex.unlock();
        }
    }
}
