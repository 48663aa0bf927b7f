//! Stands in for crossbeam-deque's `Injector`, which has no loom hooks.
//!
//! It promises only that a steal acquires what was written before the push of that entry. The
//! length is relaxed, so `len` and `is_empty` can be stale, and a protocol that lacks a fence fails.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use loom::sync::atomic::AtomicBool;

use super::shim::AtomicUsize;
use super::shim::Ordering::{Acquire, Relaxed, Release};

/// No model pushes to one queue more often than this.
const MOST_PUSHES: usize = 4;

pub(crate) struct Injector<T> {
    len: AtomicUsize,
    /// Loom switches threads only before an atomic operation, so this changes in one step with
    /// `len`. Each entry comes with its index in `is_written`.
    entries: RefCell<VecDeque<(usize, T)>>,
    /// One for each push, which carries the ordering of that entry alone.
    is_written: [AtomicBool; MOST_PUSHES],
    pushes: Cell<usize>,
}

pub(crate) enum Steal<T> {
    Success(T),
    Empty,
    Retry,
}

impl<T> Default for Injector<T> {
    fn default() -> Self {
        Self {
            len: AtomicUsize::default(),
            entries: RefCell::default(),
            is_written: Default::default(),
            pushes: Cell::new(0),
        }
    }
}

impl<T> Injector<T> {
    pub(crate) fn push(&self, entry: T) {
        let index = self.pushes.replace(self.pushes.get() + 1);
        self.is_written[index].store(true, Release);
        self.len.fetch_add(1, Relaxed);
        self.entries.borrow_mut().push_back((index, entry));
    }

    pub(crate) fn steal(&self) -> Steal<T> {
        let expected = self.entries.borrow().len().max(1);
        match self
            .len
            .compare_exchange(expected, expected - 1, Relaxed, Relaxed)
        {
            Ok(_) => {
                let (index, entry) = self.entries.borrow_mut().pop_front().unwrap();
                assert!(self.is_written[index].swap(false, Acquire));
                Steal::Success(entry)
            }
            Err(0) => Steal::Empty,
            Err(_) => Steal::Retry,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
