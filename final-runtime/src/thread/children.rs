//! What a scope knows of its threads.

use std::io;
use std::sync::Arc;
use std::thread::Result;

use super::latch::Latch;
use crate::rt::scheduler;
use crate::rt::task::{Group, Label, Parent, TaskRef, Thread};
use crate::util::shim::Lock;

pub(super) struct Children {
    group: Group,
    running: Latch,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    unjoined_panics: usize,
    /// Why the first thread that got no stack did not.
    failed_start: Option<Box<str>>,
    /// Threads that may not have started, for the scope's owner to start on its own carrier.
    unstarted: Vec<TaskRef>,
}

impl Children {
    /// For a scope that the caller opens.
    #[inline]
    pub(super) fn new(label: Label) -> Self {
        Self {
            group: Group::new(label),
            running: Latch::default(),
            state: Lock::default(),
        }
    }

    /// Counts a thread as running from before `launch` starts it.
    pub(super) fn count_spawn<H>(&self, launch: impl FnOnce() -> io::Result<H>) -> io::Result<H> {
        /// A refused closure is dropped inside `launch`, and its drop can panic.
        struct Uncount<'a>(&'a Latch);
        impl Drop for Uncount<'_> {
            fn drop(&mut self) {
                self.0.count_out();
            }
        }

        self.running.count_in();
        let unless_launched = Uncount(&self.running);
        launch().inspect(|_| std::mem::forget(unless_launched))
    }

    pub(super) fn note_unstarted(&self, thread: &Thread) {
        let unstarted = &mut self.state.lock().unstarted;
        // A scope can live as long as a server. Removing the started threads whenever the list is
        // full keeps it in proportion to those that still wait.
        if unstarted.len() == unstarted.capacity() {
            unstarted.retain(|task| !task.is_claimed());
            unstarted.reserve(unstarted.len());
        }
        unstarted.extend(thread.task().cloned());
    }

    /// Panics with `message`, and with the reason if a thread got no stack.
    #[cold]
    #[track_caller]
    pub(super) fn fail(&self, message: &'static str) -> ! {
        let failed_start = self.state.lock().failed_start.take();
        match failed_start {
            Some(reason) => panic!("{message}; {reason}"),
            None => std::panic::panic_any(message),
        }
    }

    pub(super) fn note_joined<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.state.lock().unjoined_panics -= 1)
    }

    /// Returns how many of the threads panicked and were not joined.
    pub(super) fn wait_for_all(&self) -> usize {
        // As `join` does, start each child here, one after the other. The rest are still queued,
        // so a child that waits for one of them does not wait for the owner.
        let unstarted = std::mem::take(&mut self.state.lock().unstarted);
        for child in unstarted {
            if scheduler::run_next_if_new(&child) {
                self.running.wait_for_an_ending(|| child.job().has_result());
            }
        }

        self.running.wait();
        self.group.close();
        let mut state = self.state.lock();
        // Those tasks refer back to this value.
        state.unstarted.clear();
        state.unjoined_panics
    }
}

impl Parent for Arc<Children> {
    fn group(&self) -> Option<&Group> {
        Some(&self.group)
    }

    fn note_panic(&self) {
        self.state.lock().unjoined_panics += 1;
    }

    fn note_failed_start(&self, reason: &str) {
        self.state
            .lock()
            .failed_start
            .get_or_insert_with(|| reason.into());
    }

    fn note_ending(&self) {
        self.running.count_out();
    }
}
