//! Looking at each thread, without help from its carrier.

use std::collections::HashMap;
use std::panic::Location;
use std::time::Instant;

use super::{Dump, ThreadInfo, ThreadState, Waiting, cycles, find, scopes};
use crate::diagnostics::Backtrace;
use crate::scheduler::{Carrier, Scheduler};
use crate::shim::SlowLock;
use crate::stamp::Stamp;
use crate::thread::{BlockerKind, Held, Kind, Owner, Record, RecordRef, ThreadId};

#[inline(never)]
pub(super) fn dump(scheduler: &Scheduler) -> Dump {
    // One dump would take a thread that another is holding for a ready one.
    static ONE_AT_A_TIME: SlowLock<()> = SlowLock::new(());
    let _alone = ONE_AT_A_TIME.lock();

    let records = find::live_threads(scheduler);
    let mut observer = Observer {
        now: Stamp::advance(Instant::now()),
        backtraces: HashMap::new(),
    };
    let threads: Vec<_> = records
        .iter()
        .map(|(record, carrier)| observer.observe(record, carrier.as_deref()))
        .collect();
    let mut cycles = cycles::find(&threads);
    cycles.retain(|cycle| {
        // The threads were seen at different moments, so a cycle may never have existed
        // whole. It does if it is there while they are all held, and so can unlock nothing.
        let hold = |&index: &usize| (index, records[index].0.hold());
        let mut members: Vec<_> = cycle.iter().map(hold).collect();
        // A joiner that cannot be held can unlock nothing once it has been seen joining.
        members.sort_by_key(|(_, held)| held.is_some());
        members.iter_mut().all(|&mut (index, ref mut held)| {
            let (record, carrier) = &records[index];
            let (_, waiting) = observer.state_and_wait(record, carrier.as_deref(), held.as_mut());
            waiting.and_then(|waiting| waiting.thread) == cycles::awaited(&threads[index])
        })
    });
    let ids = |cycle: Vec<usize>| cycle.into_iter().map(|index| threads[index].id).collect();
    let cycles = cycles.into_iter().map(ids).collect();
    Dump {
        threads,
        cycles,
        scopes: scopes::find(records.iter().map(|(record, _)| record)),
    }
}

struct Observer {
    now: Stamp,
    /// Identical backtraces are stored, and looked up, once.
    backtraces: HashMap<Vec<usize>, Backtrace>,
}

impl Observer {
    fn observe(&mut self, record: &RecordRef, carrier: Option<&Carrier>) -> ThreadInfo {
        let mut held = record.hold();
        let (state, waiting) = self.state_and_wait(record, carrier, held.as_mut());
        let calls = held.map(|mut held| held.continuation().backtrace());
        let birth = &record.birth;
        ThreadInfo {
            id: birth.id,
            name: birth.name().map(String::from),
            state,
            age: self.now.since(birth.time),
            spawned_at: birth.spawned_at,
            parent: birth.parent,
            carrier: carrier.map(|carrier| carrier.index),
            waiting,
            backtrace: calls.and_then(|calls| self.intern(calls)),
        }
    }

    fn state_and_wait(
        &self,
        record: &RecordRef,
        carrier: Option<&Carrier>,
        held: Option<&mut Held>,
    ) -> (ThreadState, Option<Waiting>) {
        match held {
            Some(held) => (
                ThreadState::Parked,
                Some(self.waiting(record, owner_awaited_by(held))),
            ),
            None => {
                let (state, is_waiting) = unparked_state(record, carrier);
                (state, is_waiting.then(|| self.waiting(record, None)))
            }
        }
    }

    fn waiting(&self, record: &Record, owner: Option<ThreadId>) -> Waiting {
        let (blocker, since) = record.latest_wait();
        let (target, thread) = match (blocker.kind, blocker.target) {
            (BlockerKind::Join | BlockerKind::Lend, id) => (None, ThreadId::from_u64(id)),
            (BlockerKind::Read | BlockerKind::Write | BlockerKind::FileLock, fd) => {
                (Some(format!("fd {fd}")), None)
            }
            (BlockerKind::Child, id) => (Some(format!("pid {id}")), None),
            (BlockerKind::Compensator, address) => {
                let at = std::ptr::with_exposed_provenance::<Location<'_>>(address as usize);
                // SAFETY: only `Blocker::blocking_call` makes this kind, from a reference
                // that is `'static`, and kind and target are read as one word.
                (Some(format!("at {}", unsafe { &*at })), None)
            }
            (_, 0) => (None, None),
            (_, address) => (Some(format!("{address:#x}")), owner),
        };
        Waiting {
            on: blocker.kind.name(),
            target,
            thread,
            duration: self.now.since(since),
        }
    }

    fn intern(&mut self, calls: Vec<usize>) -> Option<Backtrace> {
        let entry = (!calls.is_empty()).then(|| self.backtraces.entry(calls))?;
        Some(
            entry
                .or_insert_with_key(|calls| Backtrace::new(calls.clone()))
                .clone(),
        )
    }
}

/// The owner of the mutex that a thread waits for.
fn owner_awaited_by(held: &mut Held) -> Option<ThreadId> {
    let (blocker, _) = held.record().latest_wait();
    let address = blocker.target as usize;
    // A compact thread's stack may hold another's frames by now.
    let is_in_place = held.record().birth.kind != Kind::Compact
        || !held.continuation().stack().bounds().contains(&address);
    (blocker.kind == BlockerKind::Mutex && is_in_place).then(|| {
        // SAFETY: only `Owner::blocker` makes this kind, for a wait that borrows the lock. A
        // parked thread's latest wait is the one that it is in, and `held` keeps it there.
        unsafe { &*std::ptr::with_exposed_provenance::<Owner>(address) }.get()
    })?
}

/// The state of a thread that could not be held, and whether it is in a wait.
fn unparked_state(record: &RecordRef, carrier: Option<&Carrier>) -> (ThreadState, bool) {
    let Some(home) = carrier else {
        return (ThreadState::New, false);
    };
    let is_mounted = home.mounted_now().as_ref() == Some(record);
    if record.state.is_waiting_pinned() {
        (ThreadState::Pinned, true)
    } else if is_mounted && home.is_stuck() && !home.strands(record.birth.id) {
        (ThreadState::Pinned, false)
    } else if is_mounted {
        (ThreadState::Running, false)
    } else if record.latest_wait().0.kind == BlockerKind::Lend {
        (ThreadState::Parked, true)
    } else {
        (ThreadState::Ready, false)
    }
}
