//! The library's `shim`, made of loom's types.

use std::cell::Cell;
use std::ops::Deref;

pub(crate) use loom::cell::UnsafeCell;
use loom::sync::atomic;
pub(crate) use loom::sync::atomic::{Ordering, fence};
pub(crate) use loom::sync::{MutexGuard as LockGuard, RwLock, RwLockReadGuard};

pub(crate) type AtomicBool = Witnessed<atomic::AtomicBool>;
pub(crate) type AtomicPtr<T> = Witnessed<atomic::AtomicPtr<T>>;
pub(crate) type AtomicU8 = Witnessed<atomic::AtomicU8>;
pub(crate) type AtomicU32 = Witnessed<atomic::AtomicU32>;
pub(crate) type AtomicU64 = Witnessed<atomic::AtomicU64>;
pub(crate) type AtomicUsize = Witnessed<atomic::AtomicUsize>;

thread_local!(pub(crate) static WITNESSING: Cell<bool> = const { Cell::new(false) });

/// An atomic whose every use, while [`WITNESSING`], also writes a second, with no ordering.
///
/// To choose which orders to try, loom sets a write against only the latest access to its
/// atomic. So when a thread loads and then stores, its own load hides another thread's,
/// and the order in which that one comes later is never tried. Writes hide nothing.
#[derive(Default)]
pub(crate) struct Witnessed<A> {
    atomic: A,
    witness: atomic::AtomicBool,
}

impl<A> Witnessed<A> {
    pub(crate) fn new<T>(value: T) -> Self
    where
        A: From<T>,
    {
        Self {
            atomic: value.into(),
            witness: atomic::AtomicBool::default(),
        }
    }
}

impl<A> Deref for Witnessed<A> {
    type Target = A;

    fn deref(&self) -> &A {
        if WITNESSING.get() {
            self.witness.swap(true, Ordering::Relaxed);
        }
        &self.atomic
    }
}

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
