//! A thread keeps the handle with which it last stood in a line, for the next one.
//!
//! Making a handle and dropping it are two of the seven atomic instructions in a trip
//! through a channel. The spare is only a flag in the record, which stands for one counted
//! reference. The thread uses the flag while it runs, and otherwise the holder of its
//! `Runnable` does, so the [park protocol](super::state) orders every use.

use std::sync::atomic::Ordering::Relaxed;

use super::{RecordRef, Thread, current, with_mounted};

impl RecordRef {
    /// # Safety
    /// The caller is the thread, or holds its `Runnable`.
    #[inline(always)]
    pub(super) unsafe fn become_spare(self) {
        if !self.has_spare_handle.load(Relaxed) {
            self.has_spare_handle.store(true, Relaxed);
            std::mem::forget(self);
        }
    }

    /// # Safety
    /// As above.
    #[inline(always)]
    pub(super) unsafe fn take_spare(&self) -> Option<Self> {
        self.has_spare_handle.load(Relaxed).then(|| {
            self.has_spare_handle.store(false, Relaxed);
            // SAFETY: the copy stands for the reference that `become_spare` forgot.
            unsafe { std::ptr::read(self) }
        })
    }
}

/// As [`current`], for a handle that will probably go to [`return_own_handle`].
#[inline(always)]
pub(crate) fn borrow_own_handle() -> Thread {
    // SAFETY: the mounted thread is the caller.
    let own = with_mounted(|me| unsafe { me.take_spare() }.unwrap_or_else(|| me.clone()));
    own.map_or_else(current, Thread::from_record)
}

/// Drops any handle, cheaply if it is the caller's own.
#[inline(always)]
pub(crate) fn return_own_handle(handle: Thread) {
    if let Some(record) = handle.into_record()
        && with_mounted(|me| *me == record) == Some(true)
    {
        // SAFETY: it is the mounted thread's.
        unsafe { record.become_spare() };
    }
}
