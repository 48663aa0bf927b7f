//! What a scope knows of its threads. All of it is under one lock.

use std::io;
use std::panic::Location;
use std::thread::Result;

use crate::cancel::{Bequest, Limits};
use crate::scheduler;
use crate::shim::Lock;
use crate::thread::{self, BlockerKind, RecordRef, Thread, ThreadId, Wait};

pub(crate) struct Children {
    pub(crate) label: Label,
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
    running: usize,
    unjoined_panics: usize,
    /// Threads that may not have started, for the scope's owner to run itself.
    unstarted: Vec<RecordRef>,
    waiting_owner: Option<Thread>,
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
        Self { label, ledger }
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

        self.ledger.lock().running += 1;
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

    pub(super) fn note_joined<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.ledger.lock().unjoined_panics -= 1)
    }

    pub(super) fn note_ending(&self) {
        let mut ledger = self.ledger.lock();
        ledger.running -= 1;
        if ledger.running == 0
            && let Some(owner) = ledger.waiting_owner.take()
        {
            drop(ledger);
            owner.wake();
        }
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

        let wait = Wait::on(BlockerKind::Scope);
        loop {
            let mut ledger = self.ledger.lock();
            if ledger.running == 0 {
                // The records refer back to this ledger.
                ledger.unstarted.clear();
                // A handle to one of them must not keep all its ancestors alive.
                ledger.bequest = Bequest::default();
                return ledger.unjoined_panics;
            }
            ledger.waiting_owner = Some(thread::current());
            drop(ledger);
            wait.park();
        }
    }
}
