//! Stands in for the library's `util`.

mod injector;
pub(crate) mod panics;
pub(crate) mod shim;

pub(crate) use crate::foreign_waker::ForeignWaker;

/// It never spins. A spin only repeats a search that the caller has just made.
#[derive(Clone, Copy, Default)]
pub(crate) struct AdaptiveSpin {}

impl AdaptiveSpin {
    pub(crate) fn spin<T>(&mut self, _find: impl FnMut() -> Option<T>) -> Option<T> {
        None
    }

    pub(crate) fn sleep(&mut self, sleep: impl FnOnce() -> bool) {
        sleep();
    }
}
