//! The next-to-run slot: one thread, which its carrier takes before any that is queued.
//!
//! A thread that is woken by the running thread goes here, so that it runs while the data that
//! it was woken for is still in this core's cache. Other carriers and the watchdog may take it
//! too, so that it does not wait behind a waker that goes on running.
//!
//! **Orderings.** Every change is a swap, so each thread that is put in is taken out by exactly
//! one party. A swap releases the thread that it puts in, and acquires the one that it takes
//! out. [`replacement`](super::replacement) also relies on every swap doing both.
//!
//! Loom models: `next_slot`, `replacement`.

use std::ptr;

use crate::rt::task::Runnable;
use crate::util::shim::AtomicPtr;
use crate::util::shim::Ordering::{AcqRel, Relaxed};

pub(crate) struct NextSlot(AtomicPtr<()>);

impl NextSlot {
    pub(crate) fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Gives the thread that was there.
    #[inline]
    pub(crate) fn replace(&self, thread: Option<Runnable>) -> Option<Runnable> {
        let old = self
            .0
            .swap(thread.map_or(ptr::null_mut(), Runnable::into_raw), AcqRel);
        // SAFETY: it came from `into_raw`, and only this swap has taken it out.
        (!old.is_null()).then(|| unsafe { Runnable::from_raw(old) })
    }

    /// This may miss a thread that another OS thread has just put in.
    #[inline]
    pub(crate) fn take(&self) -> Option<Runnable> {
        if self.is_empty() {
            None
        } else {
            self.replace(None)
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.load(Relaxed).is_null()
    }
}
