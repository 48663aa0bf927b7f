//! The synchronisation types that the atomic protocols are written against.
//!
//! The loom models compile the protocols' own source files next to a second
//! version of this module, in which every name is loom's.

pub(crate) use std::hint::spin_loop;
use std::panic::{RefUnwindSafe, UnwindSafe};
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
};
pub(crate) use std::sync::{Arc, RwLock, RwLockReadGuard};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use spin::mutex::SpinMutex;
pub(crate) use spin::mutex::SpinMutexGuard as LockGuard;

/// A lock for a few instructions of bookkeeping, which is never held across a park. Nobody
/// sleeps in the OS until it is free, so unlocking is a plain store.
///
/// A carrier's poller is the exception to "a few": its lock is held while the carrier sleeps
/// and while tasks' wakers run. Only the watchdog competes for it, and does not wait.
#[derive(Default)]
pub(crate) struct Lock<T>(SpinMutex<T>);

// No user's panic unwinds through it, so none leaves its data half-changed.
impl<T> UnwindSafe for Lock<T> {}
impl<T> RefUnwindSafe for Lock<T> {}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> LockGuard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.lock_contended())
    }

    /// Moving a cache line between cores costs as much as ten critical sections. So the
    /// loser keeps away for a while, and the two take turns in batches. If that is not
    /// enough, the holder may need this very core.
    #[cold]
    #[inline(never)]
    fn lock_contended(&self) -> LockGuard<'_, T> {
        let mut attempt = 0u32;
        loop {
            match attempt {
                0..3 => (0..32 << attempt).for_each(|_| spin_loop()),
                3..16 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(attempt.min(500).into())),
            }
            if let Some(guard) = self.try_lock() {
                return guard;
            }
            attempt = attempt.saturating_add(1);
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<LockGuard<'_, T>> {
        self.0.try_lock()
    }
}

/// A lock for work that takes long, such as starting an OS thread. Its waiters sleep in
/// the OS, where those of a [`Lock`] would keep waking to look.
pub(crate) struct SlowLock<T>(Mutex<T>);

impl<T> SlowLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
