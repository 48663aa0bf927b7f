//! The part of a carrier that its own virtual threads can reach, and the calls
//! through which they talk to it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;

use crossbeam_deque::Worker;

use super::budget::Budget;
use super::entry::Entry;
use super::pause::{Note, Pause, pause};
use super::{Carrier, Scheduler, migration};
use crate::continuation;
use crate::poller::Registry;
use crate::thread::{self, Kind, RecordRef, Runnable};

pub(super) struct Local {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) carrier: Arc<Carrier>,
    /// Residents that can run.
    pub(super) ready: RefCell<VecDeque<Runnable>>,
    /// New threads.
    pub(super) deque: Worker<Entry>,
    /// About how many entries of `deque` are for threads that a joiner has run.
    claimed_entries: Cell<usize>,
    /// The mounted thread's child, if it has just spawned the only one that it ever has.
    pub(super) only_child: Cell<Option<RecordRef>>,
    pub(super) note: Note,
    pub(super) budget: Budget,
    /// As the recorder said when work last came in from outside, or a slice began.
    pub(super) is_recording: Cell<bool>,
}

thread_local! {
    static LOCAL: Cell<*const Local> = const { Cell::new(ptr::null()) };
}

/// Not inlined, so that no caller keeps the thread-local's address over a switch.
#[inline(never)]
fn local() -> *const Local {
    LOCAL.get()
}

/// Calls `f`, which must not suspend, if this OS thread is a carrier.
#[inline]
pub(super) fn with_local<R>(f: impl FnOnce(&Local) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `Local::enter` borrows the value.
    unsafe { local().as_ref() }.map(f)
}

impl Local {
    pub(super) fn new(
        scheduler: Arc<Scheduler>,
        carrier: Arc<Carrier>,
        deque: Worker<Entry>,
    ) -> Self {
        Self {
            scheduler,
            carrier,
            ready: RefCell::default(),
            deque,
            claimed_entries: Cell::new(0),
            only_child: Cell::new(None),
            note: Note::default(),
            budget: Budget::default(),
            is_recording: Cell::new(false),
        }
    }

    /// Makes this OS thread the carrier while `run` runs.
    pub(super) fn enter(&self, run: impl FnOnce()) {
        struct AbortOnUnwind;
        impl Drop for AbortOnUnwind {
            fn drop(&mut self) {
                // Users' panics stop at their own threads, so this is a fault of the
                // runtime. Exiting would free thread-locals that residents borrow.
                std::process::abort();
            }
        }

        LOCAL.set(self);
        let guard = AbortOnUnwind;
        run();
        std::mem::forget(guard);
        LOCAL.set(ptr::null());
    }

    #[inline(always)]
    pub(super) fn push_ready(&self, thread: Runnable) {
        self.ready.borrow_mut().push_back(thread);
    }

    #[inline]
    pub(super) fn ask_recorder(&self) {
        self.is_recording.set(self.scheduler.recorder.is_on());
    }

    /// A deque cannot give up an entry from the middle, so those of claimed threads
    /// stay in it. Once they are most of it, one turn of the deque drops them.
    pub(super) fn note_claimed_entry(&self) {
        let claimed = self.claimed_entries.get() + 1;
        let entries = self.deque.len();
        if claimed * 4 <= entries * 3 {
            return self.claimed_entries.set(claimed);
        }
        self.claimed_entries.set(0);
        for entry in (0..entries).map_while(|_| self.deque.pop()) {
            if !entry.is_stale() {
                self.deque.push(entry);
            }
        }
        // A searcher may have looked just while an entry was out of the deque.
        if !self.deque.is_empty() {
            self.scheduler.announce_work();
        }
    }
}

/// If `child` has not started, runs it on the caller's carrier now, and returns
/// when it ends or first pauses. A tree of joins thus unfolds depth first, as plain
/// calls would, and needs only one stack for each level.
///
/// Returns whether it did.
#[inline(always)]
pub(crate) fn lend_carrier_to(child: &RecordRef) -> bool {
    let Some(child) = claim_for_this_carrier(child) else {
        return false;
    };
    assert!(pause(Pause::Lend(child)), "the caller can suspend");
    true
}

#[inline]
fn claim_for_this_carrier(child: &RecordRef) -> Option<Runnable> {
    if child.state.is_claimed() || !continuation::can_suspend() || std::thread::panicking() {
        return None;
    }
    // A lender cannot be stolen, which a migrating thread must be if the carrier sticks.
    if thread::with_mounted(|me| me.birth.kind) == Some(Kind::Migrating) {
        return None;
    }
    with_local(|local| {
        let is_welcome =
            child.birth.scheduler == local.scheduler.id && local.carrier.is_accepting();
        let child = is_welcome.then(|| child.claim())??;
        local.note_claimed_entry();
        Some(child)
    })?
}

/// Queues a new thread on the caller's carrier, if that is one of `scheduler`'s.
///
/// Only a live thread shows that the scheduler has not stopped. So what a carrier runs
/// between threads, such as a waker, must spawn as if from outside.
#[inline]
pub(super) fn push_new(scheduler: &Scheduler, record: RecordRef) -> Result<(), RecordRef> {
    let mut record = Some(record);
    with_local(|local| {
        if ptr::eq(&*local.scheduler, scheduler)
            && let Some(is_first) = thread::with_mounted(|parent| parent.note_child())
            && let Some(record) = record.take()
        {
            local.only_child.set(is_first.then(|| record.clone()));
            local.carrier.activity.tally.count_spawns(1);
            local.deque.push(Entry::new(record));
        }
    });
    record.map_or(Ok(()), Err)
}

// ANCHOR: schedule
/// Queues a woken thread.
#[inline]
pub(crate) fn schedule(thread: Runnable) {
    if thread.record().birth.kind == Kind::Migrating {
        return migration::schedule(thread);
    }
    let home = ptr::from_ref(thread.record().home().expect("it has run"));
    let mut thread = Some(thread);
    with_local(|local| {
        if Arc::as_ptr(&local.carrier) == home {
            local.push_ready(thread.take().expect("set above"));
        }
    });
    if let Some(thread) = thread {
        schedule_from_outside(thread);
    }
}
// ANCHOR_END: schedule

#[inline(never)]
fn schedule_from_outside(thread: Runnable) {
    // Once delivered, the thread can end at any moment. Its record keeps the
    // carrier alive until the doorbell has been rung.
    let record = thread.record().clone();
    record.home().expect("it has run").deliver(thread);
}

/// Calls `f` with the caller's poller, if the caller can park and so let it run.
pub(crate) fn with_poller<R>(f: impl FnOnce(&Arc<Registry>) -> R) -> Option<R> {
    continuation::can_suspend().then(|| with_local(|local| f(&local.carrier.registry)))?
}
