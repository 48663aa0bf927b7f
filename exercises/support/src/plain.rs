//! The ordinary side of the loom shim.
//!
//! An exercise imports `super::{cell, hint, sync, thread}`. Its source is
//! compiled once beside these modules, and once beside loom's.

pub use std::{hint, sync, thread};

/// A cell with the interface of loom's, which has to see where each access ends.
pub mod cell {
    /// `std::cell::UnsafeCell`, reached through closures.
    #[derive(Debug, Default)]
    pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        /// Wraps `value`.
        pub fn new(value: T) -> Self {
            Self(value.into())
        }

        /// Lends a pointer for reading.
        pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        /// Lends a pointer for writing.
        pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }
    }
}
