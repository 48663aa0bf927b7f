//! What a scope knows of its threads. All of it is under one lock.

use std::io;
use std::sync::Arc;
use std::thread::Result;

use crate::scheduler;
use crate::shim::Lock;
use crate::thread::{self, BlockerKind, Record, Thread, Wait};

#[derive(Default)]
pub(super) struct Children(Lock<Ledger>);

#[derive(Default)]
struct Ledger {
    running: usize,
    unjoined_panics: usize,
    /// Threads that may not have started, for the scope's owner to run itself.
    unstarted: Vec<Arc<Record>>,
    waiting_owner: Option<Thread>,
}

impl Children {
    /// Counts a thread as running from before `launch` starts it.
    pub(super) fn count_spawn<H>(&self, launch: impl FnOnce() -> io::Result<H>) -> io::Result<H> {
        /// A refused closure is dropped inside `launch`, and its drop can panic.
        struct Uncount<'a>(&'a Children);
        impl Drop for Uncount<'_> {
            fn drop(&mut self) {
                self.0.note_ending();
            }
        }

        self.0.lock().running += 1;
        let unless_launched = Uncount(self);
        launch().inspect(|_| std::mem::forget(unless_launched))
    }

    pub(super) fn note_unstarted(&self, thread: &Thread) {
        let unstarted = &mut self.0.lock().unstarted;
        // A scope can live as long as a server. Weeding when the list is full keeps
        // it in proportion to the threads that still wait.
        if unstarted.len() == unstarted.capacity() {
            unstarted.retain(|record| !record.state.is_claimed());
            unstarted.reserve(unstarted.len());
        }
        unstarted.extend(thread.record().cloned());
    }

    pub(super) fn note_panic(&self) {
        self.0.lock().unjoined_panics += 1;
    }

    pub(super) fn note_joined<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.0.lock().unjoined_panics -= 1)
    }

    pub(super) fn note_ending(&self) {
        let mut ledger = self.0.lock();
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
        let unstarted = std::mem::take(&mut self.0.lock().unstarted);
        for child in unstarted {
            if scheduler::lend_carrier_to(&child) && !child.task.has_result() {
                break;
            }
        }

        let wait = Wait::on(BlockerKind::Scope);
        loop {
            let mut ledger = self.0.lock();
            if ledger.running == 0 {
                // The records refer back to this ledger.
                ledger.unstarted.clear();
                return ledger.unjoined_panics;
            }
            ledger.waiting_owner = Some(thread::current());
            drop(ledger);
            wait.park();
        }
    }
}
