//! How a thread tells its carrier why it is suspending.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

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

/// A [`Reason`] in the low bits, and above them what the thread waits for, as
/// [`Blocker::to_bits`] gives it. Zero if the thread did not pause.
#[derive(Clone, Copy)]
pub(super) struct Headline(pub(super) u64);

impl Headline {
    /// Gives `None` if the thread did not pause, which after a mount means that it ended.
    #[inline(always)]
    pub(super) fn reason(self) -> Option<Reason> {
        match self.0 & 0b111 {
            1 => Some(Reason::Yield),
            2 => Some(Reason::Overran),
            3 => Some(Reason::Park),
            4 => Some(Reason::ParkUntil),
            5 => Some(Reason::Lend),
            _ => None,
        }
    }
}

/// A [`Pause`] in pieces, so that each switch writes and reads only those that it needs.
#[derive(Default)]
pub(super) struct Note {
    /// A [`Headline`]. A signal handler reads it.
    headline: AtomicU64,
    pub(super) deadline: Cell<Option<Instant>>,
    pub(super) child: Cell<Option<Runnable>>,
}

impl Note {
    #[inline(always)]
    fn write(&self, pause: Pause) {
        let (reason, blocker) = match pause {
            Pause::Yield => (Reason::Yield, 0),
            Pause::Overran => (Reason::Overran, 0),
            Pause::Park { blocker, deadline } => {
                let reason = deadline.map_or(Reason::Park, |deadline| {
                    self.deadline.set(Some(deadline));
                    Reason::ParkUntil
                });
                (reason, blocker.to_bits())
            }
            Pause::Lend(child) => {
                let blocker = Blocker::new(BlockerKind::Lend, child.record().birth.id.as_u64());
                self.child.set(Some(child));
                (Reason::Lend, blocker.to_bits())
            }
        };
        self.headline.store(blocker | reason as u64, Relaxed);
    }

    #[inline(always)]
    pub(super) fn take_headline(&self) -> Headline {
        let headline = self.headline.load(Relaxed);
        self.headline.store(0, Relaxed);
        Headline(headline)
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
    with_local(|local| local.note.take_headline());
    false
}
// ANCHOR_END: pause

/// What is mounted on this OS thread, unless it is about to pause. Signal-safe.
pub(crate) fn settled_mount() -> Option<Mount> {
    with_local(|local| {
        local
            .carrier
            .mount()
            .filter(|_| local.note.headline.load(Relaxed) == 0)
    })?
}
