//! A thread keeps the handle with which it last waited in a queue, for the next one.
//!
//! Making a handle and dropping it are two of the seven atomic instructions in a trip
//! through a channel. The spare is only a flag in the header, which stands for one counted
//! reference. The thread uses the flag while it runs, and otherwise the holder of its
//! `Runnable` does, so the [park protocol](super::state) orders every use.

use std::sync::atomic::Ordering::Relaxed;

use super::{TaskRef, Thread, current, with_current};

impl TaskRef {
    /// # Safety
    /// The caller is the thread, or holds its `Runnable`.
    #[inline]
    pub(super) unsafe fn become_spare(self) {
        if !self.has_spare_handle.load(Relaxed) {
            self.has_spare_handle.store(true, Relaxed);
            std::mem::forget(self);
        }
    }

    /// # Safety
    /// As above.
    #[inline]
    pub(super) unsafe fn take_spare(&self) -> Option<Self> {
        self.has_spare_handle.load(Relaxed).then(|| {
            self.has_spare_handle.store(false, Relaxed);
            // SAFETY: the copy stands for the reference that `become_spare` forgot.
            unsafe { std::ptr::read(self) }
        })
    }
}

/// As [`current`], for a handle that will probably go to [`return_own_handle`].
#[inline]
pub(crate) fn borrow_own_handle() -> Thread {
    // SAFETY: the mounted thread is the caller.
    let own = with_current(|me| unsafe { me.take_spare() }.unwrap_or_else(|| me.clone()));
    own.map_or_else(current, Thread::from_task)
}

/// Drops any handle, cheaply if it is the caller's own.
#[inline]
pub(crate) fn return_own_handle(handle: Thread) {
    if let Some(task) = handle.into_task()
        && with_current(|me| *me == task) == Some(true)
    {
        // SAFETY: it is the mounted thread's.
        unsafe { task.become_spare() };
    }
}
