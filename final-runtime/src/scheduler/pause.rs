//! How a thread tells its carrier why it is suspending.

use std::cell::Cell;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::Mount;
use super::local::with_local;
use crate::continuation;
use crate::thread::{Blocker, BlockerKind, Runnable};
use crate::time::Instant;

pub(crate) enum Pause {
    Yield,
    /// It has used up its budget.
    Overran,
    Park {
        blocker: Blocker,
        deadline: Option<Instant>,
    },
    /// It wants a new thread run in its place; see [`super::lend_carrier_to`].
    Lend(Runnable),
}

/// Which [`Pause`] it was. The rest is in the [`Note`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Yield = 1,
    Overran,
    Park,
    ParkUntil,
    Lend,
}

/// A [`Pause`] in pieces, so that each switch writes and reads only those that it needs.
pub(super) struct Note {
    /// A `Reason`, or zero while the thread runs on. A signal handler reads it.
    reason: AtomicU8,
    /// As [`Blocker::to_bits`] gives it.
    pub(super) blocker: Cell<u64>,
    pub(super) deadline: Cell<Option<Instant>>,
    pub(super) child: Cell<Option<Runnable>>,
}

impl Default for Note {
    fn default() -> Self {
        Self {
            reason: AtomicU8::new(0),
            blocker: Cell::new(0),
            deadline: Cell::new(None),
            child: Cell::new(None),
        }
    }
}

impl Note {
    #[inline(always)]
    fn write(&self, pause: Pause) {
        let reason = match pause {
            Pause::Yield => Reason::Yield,
            Pause::Overran => Reason::Overran,
            Pause::Park { blocker, deadline } => {
                self.blocker.set(blocker.to_bits());
                deadline.map_or(Reason::Park, |deadline| {
                    self.deadline.set(Some(deadline));
                    Reason::ParkUntil
                })
            }
            Pause::Lend(child) => {
                let blocker = Blocker::new(BlockerKind::Lend, child.record().birth.id.as_u64());
                self.blocker.set(blocker.to_bits());
                self.child.set(Some(child));
                Reason::Lend
            }
        };
        self.reason.store(reason as u8, Relaxed);
    }

    /// Gives `None` if the thread did not pause, which after a mount means that it ended.
    #[inline(always)]
    pub(super) fn take_reason(&self) -> Option<Reason> {
        let reason = self.reason.load(Relaxed);
        self.reason.store(0, Relaxed);
        match reason {
            1 => Some(Reason::Yield),
            2 => Some(Reason::Overran),
            3 => Some(Reason::Park),
            4 => Some(Reason::ParkUntil),
            5 => Some(Reason::Lend),
            _ => None,
        }
    }
}

// ANCHOR: pause
/// Unmounts the calling thread. Returns `false` at once if it is pinned or is not a
/// virtual thread.
#[inline(always)]
#[must_use]
pub(crate) fn pause(why: Pause) -> bool {
    // A carrier runs a subscriber's code before it has read the note of the last pause.
    // That code cannot suspend, and must not write another.
    if continuation::suspend(
        #[inline(always)]
        || with_local(|local| local.note.write(why)).unwrap_or(()),
    ) {
        return true;
    }
    with_local(|local| local.note.take_reason());
    false
}
// ANCHOR_END: pause

/// What is mounted on this OS thread, unless it is about to pause. Signal-safe.
pub(crate) fn settled_mount() -> Option<Mount> {
    with_local(|local| {
        local
            .carrier
            .mount()
            .filter(|_| local.note.reason.load(Relaxed) == 0)
    })?
}
