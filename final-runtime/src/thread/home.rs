//! The home protocol: a pointer that one thread sets, once, and any may follow.
//!
//! It is a `OnceLock<Arc<C>>` in one word, which matters in a thread's record.
//!
//! **Orderings.** Setting it releases what it points to, and reading it acquires that.
//!
//! Loom models: `references`.

use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use crate::shim::AtomicPtr;
use crate::shim::Ordering::{Acquire, Relaxed, Release};

pub(crate) struct Home<C>(AtomicPtr<C>, PhantomData<Arc<C>>);

impl<C> Home<C> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    /// A second call would leak the first home.
    #[inline]
    pub(crate) fn set(&self, home: Arc<C>) {
        self.0.store(Arc::into_raw(home).cast_mut(), Release);
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&C> {
        // SAFETY: it is null, or from an `Arc` that is given up only when `self` is dropped.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}

impl<C> Drop for Home<C> {
    #[inline]
    fn drop(&mut self) {
        let home = self.0.load(Relaxed);
        if !home.is_null() {
            // SAFETY: `set` made it with `into_raw`, and nothing borrows from `self` now.
            drop(unsafe { Arc::from_raw(home) });
        }
    }
}
