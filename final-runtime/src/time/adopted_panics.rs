//! Decides whether the panic of a detached adopted thread fails a run of `test::run`.
//!
//! std's `scope` detaches its threads, and they cannot be told from others. Its owner has started
//! them, directly or through each other, and ends with a panic if one of them has. So a panic is lost
//! only if none of the thread's ancestors has panicked since it was started.

use std::iter::successors;

use rustc_hash::FxHashMap;

/// Threads are given by the numbers of their ids.
#[derive(Default)]
pub(crate) struct AdoptedPanics {
    /// How often each thread has panicked, whether or not that was caught.
    counts: FxHashMap<u64, u64>,
    starts: FxHashMap<u64, Start>,
    /// The detached threads that a panic has ended, each with its report.
    unjoined: Vec<(u64, String)>,
}

struct Start {
    creator: u64,
    creators_count: u64,
}

impl AdoptedPanics {
    pub(crate) fn note_start(&mut self, thread: u64, creator: u64) {
        let creators_count = self.count(creator);
        let start = Start {
            creator,
            creators_count,
        };
        self.starts.insert(thread, start);
    }

    pub(crate) fn note_panic(&mut self, thread: u64) {
        *self.counts.entry(thread).or_default() += 1;
    }

    pub(crate) fn note_unjoined(&mut self, thread: u64, report: String) {
        self.unjoined.push((thread, report));
    }

    /// The report of the first panic that no scope can have passed on.
    pub(super) fn first_lost(&self) -> Option<String> {
        let is_lost = |thread| {
            successors(self.starts.get(thread), |it| self.starts.get(&it.creator))
                .all(|start| self.count(start.creator) == start.creators_count)
        };
        let (_, report) = self.unjoined.iter().find(|(thread, _)| is_lost(thread))?;
        Some(report.clone())
    }

    fn count(&self, thread: u64) -> u64 {
        self.counts.get(&thread).copied().unwrap_or(0)
    }
}
