//! The reference count of a thread's header.
//!
//! It is `Arc`'s protocol. A header has a count of its own so that a pointer to it is one
//! word whatever its closure, and so that its memory can be recycled.
//!
//! **Orderings.** Giving up a reference releases all that was done through it, and whoever
//! gives up the last acquires that before freeing anything. So does a holder that finds
//! itself alone.
//!
//! Loom models: `references`.

use crate::util::shim::Ordering::{Acquire, Relaxed, Release};
use crate::util::shim::{Arc, AtomicU32, fence};

pub(crate) struct References(AtomicU32);

impl References {
    #[inline]
    pub(crate) fn new(count: u32) -> Self {
        Self(AtomicU32::new(count))
    }

    /// The caller holds one already.
    #[inline]
    pub(crate) fn add(&self) {
        // Only leaking handles gets here, and wrapping would free a live header.
        if self.0.fetch_add(1, Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
    }

    /// Returns whether that was the last.
    #[inline]
    #[must_use]
    pub(crate) fn remove(&self) -> bool {
        let was_last = self.0.fetch_sub(1, Release) == 1;
        if was_last {
            fence(Acquire);
        }
        was_last
    }
}

/// Whether an OS thread's header, which is in a plain `Arc`, has more references than the
/// caller's `own`. If not, the caller sees all that was done through the others.
pub(crate) fn has_more_than<T>(own: usize, header: &Arc<T>) -> bool {
    let count = Arc::strong_count(header);
    fence(Acquire);
    count > own
}
