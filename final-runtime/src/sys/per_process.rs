//! [`PerProcess`]: a global value that the child of a `fork` does not inherit.
//!
//! The child has only the thread that forked. Any lock may be held by one of the others for good,
//! and nobody must run what they had queued. So the child makes a new value, and leaks the old.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// How many forks lie between the first process and this one. It changes only while the process has
/// one thread, and so orders nothing.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The pointer is to a leaked value, and to the count of forks at which that was made. Storing it
/// releases both.
pub(crate) struct PerProcess<T>(AtomicPtr<(usize, T)>);

impl<T: Send + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// This is safe to call in a signal handler.
    #[inline]
    pub(crate) fn get(&self) -> Option<&'static T> {
        Self::if_current(self.0.load(Acquire))
    }

    #[inline]
    fn if_current(stored: *const (usize, T)) -> Option<&'static T> {
        // SAFETY: what has been stored is never freed or changed.
        let (forks, value) = unsafe { stored.as_ref() }?;
        (*forks == FORKS.load(Relaxed)).then_some(value)
    }

    /// Several threads may call `make` at once. All get the same one of the values.
    #[inline]
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &'static T {
        let stored = self.0.load(Acquire);
        Self::if_current(stored).unwrap_or_else(|| self.replace(stored, make()))
    }

    #[cold]
    fn replace(&self, old: *mut (usize, T), value: T) -> &'static T {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Relaxed);
        }
        if old.is_null() {
            // SAFETY: the handler only changes an atomic. Counting one fork twice does no harm.
            unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
        }
        let new = Box::into_raw(Box::new((FORKS.load(Relaxed), value)));
        if self.0.compare_exchange(old, new, AcqRel, Acquire).is_err() {
            // SAFETY: it was never shared.
            drop(unsafe { Box::from_raw(new) });
        }
        self.get()
            .expect("a value has been stored since the last fork")
    }
}
