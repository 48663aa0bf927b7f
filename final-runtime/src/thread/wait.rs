//! The one way to block: every wait in the crate is a loop of this shape.
//!
//! ```text
//! make sure that whoever brings the event about will `wake` this thread
//! while the event has not happened {
//!     wait.check()?;
//!     wait.park();
//! }
//! ```

use std::time::Duration;

use slab::Slab;

use super::state::Parking;
use super::{Blocker, RecordRef, with_mounted};
use crate::cancel::{self, Cancelled};
use crate::scheduler::{self, Pause};
use crate::shim::Lock;
use crate::time::Instant;
use crate::virtual_time;

/// The OS threads that are blocked behind others in some line.
static OS_THREADS_IN_LINE: Lock<Slab<std::thread::Thread>> = Lock::new(Slab::new());

/// Makes each of them look for itself at what it waits for.
pub(crate) fn wake_os_threads_in_line() {
    OS_THREADS_IN_LINE
        .lock()
        .iter()
        .for_each(|(_, thread)| thread.unpark());
}

/// What a thread waits for, and how long it is willing to.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(crate) blocker: Blocker,
    pub(crate) deadline: Option<Instant>,
    cancellable: bool,
}

/// Why a wait ended without its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    /// At its own deadline.
    TimedOut,
    Cancelled(Cancelled),
}

impl Wait {
    #[inline]
    pub(crate) fn on(blocker: impl Into<Blocker>) -> Self {
        Self {
            blocker: blocker.into(),
            deadline: None,
            cancellable: false,
        }
    }

    /// A timeout too long for the clock is no timeout.
    #[inline]
    pub(crate) fn at_most(mut self, timeout: Option<Duration>) -> Self {
        self.deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self
    }

    /// Makes it a cancellation point. That costs nothing until it has to wait.
    #[inline]
    pub(crate) fn cancellable(mut self) -> Self {
        self.cancellable = true;
        self
    }

    pub(crate) fn is_cancellable(&self) -> bool {
        self.cancellable
    }

    /// Whether the wait may go on.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), GaveUp> {
        if self.cancellable {
            cancel::status().map_err(GaveUp::Cancelled)?;
        }
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(GaveUp::TimedOut),
            _ => Ok(()),
        }
    }

    pub(crate) fn remaining(&self) -> Option<Duration> {
        let imposed = self.cancellable.then(cancel::current_deadline).flatten();
        Some(self.earliest(imposed)? - Instant::now())
    }

    #[inline]
    fn earliest(&self, imposed: Option<Instant>) -> Option<Instant> {
        self.deadline.into_iter().chain(imposed).min()
    }

    // ANCHOR: park
    /// Returns after a `wake`, at the deadline, on a cancellation, or for no reason.
    /// A virtual thread gives up its carrier if it can.
    #[inline(always)]
    pub(crate) fn park(&self) {
        let (blocker, mut deadline) = (self.blocker, self.deadline);
        if self.cancellable {
            match cancel::prepare_to_park() {
                Ok(imposed) => deadline = self.earliest(imposed),
                Err(_) => return,
            }
        }
        if !scheduler::pause(Pause::Park { blocker, deadline }) {
            self.block_os_thread();
        }
    }
    // ANCHOR_END: park

    /// Waits for no event: only the deadline or a cancellation ends this.
    #[inline(always)]
    pub(crate) fn sit_out(&self) -> GaveUp {
        loop {
            self.park();
            if let Err(gave_up) = self.check() {
                return gave_up;
            }
        }
    }

    #[inline(never)]
    fn block_os_thread(&self) {
        let in_line = self.blocker.kind.takes_turns();
        let entry = in_line.then(|| OS_THREADS_IN_LINE.lock().insert(std::thread::current()));
        self.hold_os_thread(|| match self.remaining() {
            timeout if virtual_time::is_on() => virtual_time::hold_carrier(timeout),
            Some(remaining) => std::thread::park_timeout(remaining),
            None => std::thread::park(),
        });
        if let Some(entry) = entry {
            OS_THREADS_IN_LINE.lock().remove(entry);
        }
    }

    /// Calls `block`, which blocks the OS thread. If that is a carrier, its thread
    /// counts as waiting pinned meanwhile, and a pending wake-up skips the call.
    pub(crate) fn hold_os_thread(&self, block: impl FnOnce()) {
        let Some(record) = with_mounted(RecordRef::clone) else {
            return block();
        };
        record.note_wait(self.blocker);
        if record.state.begin_pinned_wait() == Parking::Parked {
            block();
        }
        record.state.take_permit();
    }
}
