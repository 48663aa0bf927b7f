//! [`LazyLock`].

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::OnceLock;
use crate::util::shim::Lock;

/// A value that is made when it is first used, like [`std::sync::LazyLock`]. The
/// closure may park, and the threads that wait for it park too.
///
/// ```
/// use final_runtime as vt;
/// use vt::sync::LazyLock;
///
/// static ANSWER: LazyLock<u32> = LazyLock::new(|| vt::spawn(|| 6 * 7).join().unwrap());
///
/// assert_eq!(LazyLock::get(&ANSWER), None);
/// assert_eq!(*ANSWER, 42);
/// ```
pub struct LazyLock<T, F = fn() -> T> {
    value: OnceLock<T>,
    /// If this is gone and there is no value, it panicked.
    make: Lock<Option<F>>,
}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    /// A value that `f` will make.
    pub const fn new(f: F) -> Self {
        Self {
            value: OnceLock::new(),
            make: Lock::new(Some(f)),
        }
    }

    /// The value, made now if need be.
    ///
    /// # Panics
    /// With the closure's panic, and on every use after that.
    #[inline]
    pub fn force(this: &Self) -> &T {
        this.value.get_or_init(|| {
            let Some(make) = this.make.lock().take() else {
                panic!("LazyLock instance has previously been poisoned");
            };
            make()
        })
    }

    /// Like [`force`](Self::force), to change the value.
    ///
    /// # Panics
    /// As [`force`](Self::force) does.
    #[inline]
    pub fn force_mut(this: &mut Self) -> &mut T {
        Self::force(this);
        Self::get_mut(this).expect("it has been made")
    }
}

impl<T, F> LazyLock<T, F> {
    /// The value, if it has been made. This call never switches threads.
    #[inline]
    pub fn get(this: &Self) -> Option<&T> {
        this.value.get()
    }

    /// The value, if it has been made, to change.
    #[inline]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        this.value.get_mut()
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        Self::force_mut(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: fmt::Debug, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("LazyLock");
        match Self::get(self) {
            Some(value) => tuple.field(value),
            None => tuple.field(&format_args!("<uninit>")),
        };
        tuple.finish()
    }
}
