//! The limit protocol: no more than `max_threads` threads are alive at once.
//!
//! **Orderings.** Taking a place tests and raises the count in one step, and nothing is
//! ordered by it. A thread gives its place back before its joiner may go on, so the join
//! is what lets a spawn that follows it find the room.
//!
//! Loom models: `limit`.

use crate::util::shim::AtomicUsize;
use crate::util::shim::Ordering::Relaxed;

pub(crate) struct ThreadLimit {
    pub(crate) max: usize,
    live: AtomicUsize,
}

impl ThreadLimit {
    pub(crate) fn new(max: usize) -> Self {
        let live = AtomicUsize::new(0);
        Self { max, live }
    }

    #[inline]
    #[must_use]
    pub(crate) fn take_place(&self) -> bool {
        let one_more = |live| (live < self.max).then(|| live + 1);
        self.live.fetch_update(Relaxed, Relaxed, one_more).is_ok()
    }

    #[inline]
    pub(crate) fn give_place_back(&self) {
        self.live.fetch_sub(1, Relaxed);
    }
}
