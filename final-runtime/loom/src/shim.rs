//! The library's `shim`, made of loom's types.

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
};
pub(crate) use loom::sync::{MutexGuard as LockGuard, RwLock, RwLockReadGuard};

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

/// The count of std's `Arc`, with std's orderings. Loom's own acquires in `strong_count`,
/// and so would hide a missing fence.
pub(crate) struct Arc<T>(std::sync::Arc<(AtomicUsize, T)>);

impl<T> Arc<T> {
    pub(crate) fn pair(value: T) -> [Self; 2] {
        let shared = std::sync::Arc::new((AtomicUsize::new(2), value));
        [Self(shared.clone()), Self(shared)]
    }

    pub(crate) fn get(&self) -> &T {
        &self.0.1
    }

    pub(crate) fn release(self) {
        self.0.0.fetch_sub(1, Ordering::Release);
    }

    pub(crate) fn strong_count(this: &Self) -> usize {
        this.0.0.load(Ordering::Relaxed)
    }
}
