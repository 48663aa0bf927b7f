//! std's rule for poisoning: a panic that began while the lock was held.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LockResult, PoisonError};
use std::thread::panicking;

/// The lock that it belongs to orders its reads and writes.
pub(super) struct Poison(AtomicBool);

/// Whether the thread was unwinding already when it took the lock.
#[derive(Clone, Copy)]
pub(super) struct Entry(bool);

impl Entry {
    #[inline]
    pub(super) fn now() -> Self {
        Self(panicking())
    }
}

impl Poison {
    pub(super) const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    #[inline]
    pub(super) fn leave(&self, entry: Entry) {
        if !entry.0 && panicking() {
            self.0.store(true, Relaxed);
        }
    }

    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(super) fn clear(&self) {
        self.0.store(false, Relaxed);
    }

    #[inline]
    pub(super) fn wrap<T>(&self, value: T) -> LockResult<T> {
        if self.is_set() {
            Err(PoisonError::new(value))
        } else {
            Ok(value)
        }
    }
}
