//! What a scope knows of its threads.

use std::io;
use std::panic::Location;
use std::thread::Result;

use super::latch::Latch;
use crate::cancel::{Bequest, Limits};
use crate::scheduler;
use crate::shim::Lock;
use crate::thread::{self, RecordRef, Thread, ThreadId};

pub(crate) struct Children {
    pub(crate) label: Label,
    running: Latch,
    ledger: Lock<Ledger>,
}

/// What a dump says of a scope.
pub(crate) struct Label {
    pub(crate) policy: &'static str,
    pub(crate) name: Option<String>,
    pub(crate) owner: ThreadId,
    pub(crate) opened_at: &'static Location<'static>,
}

impl Label {
    #[track_caller]
    pub(crate) fn here(policy: &'static str, name: Option<String>) -> Self {
        Self {
            policy,
            name,
            owner: thread::current_id(),
            opened_at: Location::caller(),
        }
    }
}

#[derive(Default)]
struct Ledger {
    unjoined_panics: usize,
    /// Why the first thread that got no stack did not.
    failed_start: Option<Box<str>>,
    /// Threads that may not have started, for the scope's owner to run itself.
    unstarted: Vec<RecordRef>,
    bequest: Bequest,
}

impl Children {
    /// For a scope that the caller opens.
    #[inline]
    pub(super) fn new(label: Label) -> Self {
        let ledger = Lock::new(Ledger {
            bequest: Bequest::of_caller(),
            ..Ledger::default()
        });
        let running = Latch::default();
        Self {
            label,
            running,
            ledger,
        }
    }

    /// What can cancel the threads. Each asks only if it needs to know.
    pub(crate) fn limits(&self) -> Limits {
        self.ledger.lock().bequest.limits()
    }

    /// Counts a thread as running from before `launch` starts it.
    pub(super) fn count_spawn<H>(&self, launch: impl FnOnce() -> io::Result<H>) -> io::Result<H> {
        /// A refused closure is dropped inside `launch`, and its drop can panic.
        struct Uncount<'a>(&'a Children);
        impl Drop for Uncount<'_> {
            fn drop(&mut self) {
                self.0.note_ending();
            }
        }

        self.running.count_in();
        let unless_launched = Uncount(self);
        launch().inspect(|_| std::mem::forget(unless_launched))
    }

    pub(super) fn note_unstarted(&self, thread: &Thread) {
        let unstarted = &mut self.ledger.lock().unstarted;
        // A scope can live as long as a server. Weeding when the list is full keeps
        // it in proportion to the threads that still wait.
        if unstarted.len() == unstarted.capacity() {
            unstarted.retain(|record| !record.state.is_claimed());
            unstarted.reserve(unstarted.len());
        }
        unstarted.extend(thread.record().cloned());
    }

    pub(super) fn note_panic(&self) {
        self.ledger.lock().unjoined_panics += 1;
    }

    pub(super) fn note_failed_start(&self, reason: &str) {
        let failed_start = &mut self.ledger.lock().failed_start;
        failed_start.get_or_insert_with(|| reason.into());
    }

    /// Panics with `message`, and with the reason if a thread got no stack.
    #[cold]
    #[track_caller]
    pub(super) fn fail(&self, message: &'static str) -> ! {
        let failed_start = self.ledger.lock().failed_start.take();
        match failed_start {
            Some(reason) => panic!("{message}; {reason}"),
            None => std::panic::panic_any(message),
        }
    }

    pub(super) fn note_joined<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.ledger.lock().unjoined_panics -= 1)
    }

    pub(super) fn note_ending(&self) {
        self.running.count_out();
    }

    /// Returns how many of the threads panicked and were not joined.
    pub(super) fn wait_for_all(&self) -> usize {
        // Like `join`, run short work here. A thread that pauses has come to stay,
        // and where its siblings will live is better left to the scheduler.
        let unstarted = std::mem::take(&mut self.ledger.lock().unstarted);
        for child in unstarted {
            if scheduler::lend_carrier_to(&child) && !child.task().has_result() {
                break;
            }
        }

        self.running.wait();
        let mut ledger = self.ledger.lock();
        // The records refer back to this ledger.
        ledger.unstarted.clear();
        // A handle to one of them must not keep all its ancestors alive.
        ledger.bequest = Bequest::default();
        ledger.unjoined_panics
    }
}
