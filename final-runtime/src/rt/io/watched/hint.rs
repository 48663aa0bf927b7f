//! Hints: what one short wait has learnt of its descriptor, so that the next need not ask again.
//!
//! A hint says that the descriptor is registered, and perhaps that it blocks and with what timeout.
//! A system call that the library does not see can make any of that untrue. So a call only ever
//! *parks* on a hint, once, and for [`PATIENCE`] at most. If no event comes, or its next attempt
//! fails too, it asks the kernel and goes on as a call with no hint does. To the caller, a wrong
//! hint looks as if the call had begun a little later.
//!
//! A short read has emptied a TCP socket. Until the next event, a call on it parks before its first
//! attempt, and so saves that system call.
//!
//! A hint ends after [`LIFETIME`], so that steady traffic cannot hide a wrong one. Once one has been
//! found wrong, no more are given out.
//!
//! **Orderings.** The flag orders nothing, because a stale reading of it costs only time.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::table::Handle;
use super::{Watched, park_on_any};
use crate::rt::io::readiness::{Readiness, Snapshot};
use crate::rt::park::Wait;
use crate::rt::poller::PollerId;
use crate::rt::scheduler;
use crate::sys::fd::{Direction, Revision};
use crate::sys::socket;
use crate::time::Instant;

const PATIENCE: Duration = Duration::from_millis(50);
const LIFETIME: Duration = Duration::from_millis(500);

static IS_DISTRUSTED: AtomicBool = AtomicBool::new(false);

pub(super) fn distrust() {
    IS_DISTRUSTED.store(true, Relaxed);
}

/// The settings of a descriptor in blocking mode.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    /// It was read before the kernel was asked.
    pub(crate) revision: Revision,
    pub(crate) timeout: Option<Duration>,
}

#[derive(Clone, Copy)]
pub(super) struct Hint {
    poller: PollerId,
    checked_at: Instant,
    settings: Option<Settings>,
    is_tcp: bool,
}

impl Watched {
    /// Leaves a hint, after a wait that began at `began`. A long wait leaves none: the next would
    /// probably be long too, and asking the kernel costs less than waking up to ask it.
    pub(crate) fn leave_hint(
        &self,
        direction: Direction,
        began: Instant,
        settings: Option<Settings>,
    ) {
        let is_useful = !IS_DISTRUSTED.load(Relaxed) && began.elapsed() < PATIENCE;
        let mut state = self.0.state.lock();
        let is_useful = is_useful && state.is_kept;
        let known = state.sides[direction as usize].hint.map(|hint| hint.is_tcp);
        let is_tcp = is_useful
            && settings.is_some()
            && (known == Some(true) || self.0.fd(&state).is_ok_and(socket::short_read_drains));
        let side = &mut state.sides[direction as usize];
        side.hint = side.poller.filter(|_| is_useful).map(|poller| Hint {
            poller,
            checked_at: began,
            settings,
            is_tcp,
        });
    }
}

/// A descriptor that has a hint, for a call that has yet to make its first attempt.
pub(crate) struct Hinted {
    entry: Handle,
    direction: Direction,
    hint: Hint,
    snapshot: Snapshot,
}

impl Hinted {
    #[inline]
    pub(crate) fn find(number: RawFd, direction: Direction) -> Option<Self> {
        let entry = Handle::unchecked(number).filter(|_| !IS_DISTRUSTED.load(Relaxed))?;
        let hint = entry.state.lock().sides[direction as usize].hint?;
        let readiness = entry.interests.of(direction);
        let snapshot = readiness.events();
        let is_here = scheduler::with_poller(|poller| poller.id) == Some(hint.poller);
        (is_here && !readiness.is_unusual()).then_some(Self {
            entry,
            direction,
            hint,
            snapshot,
        })
    }

    /// Gives `None` if the library has seen a change since. That may have been made through a
    /// duplicate, so a change to any descriptor counts.
    #[inline]
    pub(crate) fn settings(&self) -> Option<Settings> {
        let is_current = |settings: &Settings| settings.revision == Revision::current();
        self.hint.settings.filter(is_current)
    }

    /// Whether an attempt would fail, and the call would then park.
    #[inline]
    pub(crate) fn is_drained(&self) -> bool {
        self.hint.is_tcp && self.readiness().is_drained(self.snapshot) && self.settings().is_some()
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.entry.is_closed()
    }

    /// Ends a hint that may be wrong, so that it delays no second call.
    #[cold]
    pub(crate) fn discard(&self) {
        self.entry.state.lock().sides[self.direction as usize].hint = None;
    }

    /// Comes before a further attempt.
    #[inline]
    pub(crate) fn renew_snapshot(&mut self) {
        self.snapshot = self.readiness().events();
    }

    #[inline]
    pub(crate) fn note_short_read(&self) {
        if self.hint.is_tcp {
            self.readiness().note_drained(self.snapshot);
        }
    }

    #[inline]
    fn readiness(&self) -> &Readiness {
        self.entry.interests.of(self.direction)
    }

    /// Stores what the kernel has said, which is `None` for a descriptor that does not block.
    pub(crate) fn correct(&self, settings: Option<Settings>) {
        let timeout = settings.map(|found| found.timeout);
        if self
            .settings()
            .is_some_and(|believed| Some(believed.timeout) != timeout)
        {
            distrust();
        }
        // A descriptor is often non-blocking for only one call, so the old settings stay.
        if let Some(hint) = &mut self.entry.state.lock().sides[self.direction as usize].hint {
            hint.settings = settings.or(hint.settings);
        }
    }

    /// Parks once, unless a hint is too old. Returns whether one of `all` has had an event.
    #[inline]
    pub(crate) fn park(all: &[Self], mut wait: Wait, now: Instant) -> bool {
        let each = || all.iter().map(|it| (it.readiness(), it.snapshot));
        if all.iter().any(|it| now - it.hint.checked_at >= LIFETIME) {
            return false;
        }
        let latest = now + PATIENCE;
        wait.deadline = Some(wait.deadline.map_or(latest, |own| own.min(latest)));
        park_on_any(each(), &wait);
        each().any(|(readiness, before)| readiness.events() != before)
    }

    /// Makes a call that does not block, with the file on which the wait began. After an unseen
    /// close that may be the number's new file, since the hint may have been wrong from the start.
    #[inline]
    pub(crate) fn with_fd<T>(
        &self,
        call: impl FnOnce(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = self.entry.state.lock();
        if state.is_replaced() {
            // SAFETY: it goes only to system calls that the caller could have made with it.
            return call(unsafe { BorrowedFd::borrow_raw(self.entry.number) });
        }
        call(self.entry.fd(&state)?)
    }

    /// Asks the kernel which file the number has, for a call that goes on.
    pub(crate) fn check(mut self) -> Watched {
        self.entry.check();
        Watched(self.entry)
    }
}
