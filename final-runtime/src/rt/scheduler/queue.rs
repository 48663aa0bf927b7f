//! A first-in, first-out queue of threads, which any OS thread may add to and take from.
//!
//! It is crossbeam-deque's `Injector`. That crate's `Worker` deque is a little faster, but only
//! its owner may push, so it could not pass from one carrier to another. Stealing from it also
//! pins the process-wide epoch, which runs the destructors that other crates have deferred, in
//! the middle of the scheduler. An `Injector` frees its memory without the epoch.
//!
//! Loom models: `next_task`.

use crate::rt::task::{Runnable, TaskRef};
use crate::util::shim::{Injector, Steal, spin_loop};

pub(crate) enum Entry {
    /// A thread that has not started, unless a joiner has claimed it since.
    New(TaskRef),
    Ready(Runnable),
}

impl Entry {
    #[inline]
    pub(crate) fn is_stale(&self) -> bool {
        matches!(self, Self::New(task) if task.is_claimed())
    }

    #[inline]
    pub(crate) fn claim(self) -> Option<Runnable> {
        match self {
            Self::New(task) => Runnable::claim(task),
            Self::Ready(thread) => Some(thread),
        }
    }
}

#[derive(Default)]
pub(crate) struct Queue(Injector<Entry>);

impl Queue {
    #[inline]
    pub(crate) fn push(&self, entry: Entry) {
        self.0.push(entry);
    }

    #[inline]
    pub(crate) fn pop_entry(&self) -> Option<Entry> {
        // This check is cheaper than a steal that fails, which has a fence in it.
        while !self.is_empty() {
            match self.0.steal() {
                Steal::Success(entry) => return Some(entry),
                Steal::Empty => break,
                Steal::Retry => spin_loop(),
            }
        }
        None
    }

    /// The first thread that nobody else has claimed.
    #[inline]
    pub(crate) fn pop(&self) -> Option<Runnable> {
        loop {
            if let Some(thread) = self.pop_entry()?.claim() {
                return Some(thread);
            }
        }
    }

    /// Gives `receive` up to `count` entries from the front, and drops those that are stale.
    pub(crate) fn take(&self, count: usize, receive: impl FnMut(Entry)) {
        let entries = (0..count).map_while(|_| self.pop_entry());
        entries.filter(|entry| !entry.is_stale()).for_each(receive);
    }

    /// Stale entries count too.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
