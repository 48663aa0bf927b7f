//! The synchronisation types that the atomic protocols are written against.
//!
//! The loom models compile the protocols' own source files next to a second
//! version of this module, in which every name is loom's.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::MutexGuard as LockGuard;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering, fence};

/// An OS-level lock for a few instructions of bookkeeping. It is never held
/// across a park or around a user's code, so it has no use for poisoning.
#[derive(Default)]
pub(crate) struct Lock<T>(std::sync::Mutex<T>);

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> LockGuard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.lock_contended())
    }

    /// Moving a cache line between cores costs as much as ten critical sections. So the
    /// loser keeps away for a while, and the two take turns in batches.
    #[cold]
    fn lock_contended(&self) -> LockGuard<'_, T> {
        for pauses in [16, 64, 128] {
            (0..pauses).for_each(|_| spin_loop());
            if let Some(guard) = self.try_lock() {
                return guard;
            }
        }
        self.0.lock().unwrap_or_else(|poison| poison.into_inner())
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<LockGuard<'_, T>> {
        self.0.try_lock().ok()
    }
}

/// `UnsafeCell` with loom's interface, which marks the extent of each access.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
