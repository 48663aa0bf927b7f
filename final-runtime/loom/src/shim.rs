//! The library's `shim`, made of loom's types.

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::MutexGuard as LockGuard;
pub(crate) use loom::sync::atomic::{
    AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
};

/// Every spin is bounded, so loom need not be told to let another thread run.
pub(crate) fn spin_loop() {}

#[derive(Default)]
pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> LockGuard<'_, T> {
        self.0.lock().unwrap()
    }
}
