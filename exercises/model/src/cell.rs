//! Loom's checked cell.

use crate::account::step;

/// A cell that fails the model when two threads reach it without ordering.
#[derive(Debug, Default)]
pub struct UnsafeCell<T>(loom::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Self {
        Self(loom::cell::UnsafeCell::new(value))
    }

    /// Lends a pointer for reading.
    #[track_caller]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        step("reads the cell");
        self.0.with(read)
    }

    /// Lends a pointer for writing.
    #[track_caller]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        step("writes the cell");
        self.0.with_mut(write)
    }
}
