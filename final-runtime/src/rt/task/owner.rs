//! Who holds a lock, for the thread dump. It orders nothing, so the dump may read a stale owner.
//! Code that depends on the value reads and writes it under another lock.

use super::ThreadId;
use crate::util::shim::AtomicU64;
use crate::util::shim::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Owner(AtomicU64);

impl Owner {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub(crate) fn set(&self, owner: Option<ThreadId>) {
        self.0.store(owner.map_or(0, |id| id.as_u64()), Relaxed);
    }

    pub(crate) fn get(&self) -> Option<ThreadId> {
        ThreadId::from_u64(self.0.load(Relaxed))
    }
}
