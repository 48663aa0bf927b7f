//! [`Watched`]: a descriptor that the runtime does not own, for the length of one call.
//!
//! The calls that wait on one descriptor share one registration, which is in a [table]. Where
//! `close` is intercepted, it stays there until then, and a wait may leave a [hint] for the next.
//!
//! **Orderings.** They are those of the table, and of the [readiness protocol](super::readiness).

mod hint;
mod table;

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;

use smallvec::SmallVec;

use super::backoff::Backoff;
use super::readiness::{Readiness, Snapshot};
use crate::rt::park::{Wait, WaitError};
use crate::rt::poller::Registry;
use crate::rt::scheduler;
use crate::sys::fd::{self, Direction};
use crate::time::virtual_clock;
pub(crate) use hint::{Hinted, Settings};
pub(crate) use table::before_close;
pub(super) use table::release;
use table::{Entry, Handle};

/// Only a virtual thread that can park has one.
pub(crate) struct Watched(Handle);

impl Watched {
    pub(crate) fn new(fd: BorrowedFd<'_>) -> Self {
        Self(Handle::checked(fd.as_raw_fd()))
    }

    fn entry(&self) -> &Entry {
        &self.0
    }

    /// Makes a call that does not block, with the file on which the wait began.
    pub(crate) fn with_fd<T>(
        &self,
        call: impl FnOnce(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        call(self.entry().fd(&self.entry().state.lock())?)
    }

    fn may_be_ready(&self, direction: Direction) -> bool {
        self.with_fd(|fd| fd::is_ready(fd, direction))
            .unwrap_or(true)
    }

    /// Returns whether a poller will announce the next event.
    fn register(&self, direction: Direction) -> bool {
        let entry = self.entry();
        let register = |registry: &Arc<Registry>| {
            let mut state = entry.state.lock();
            let registrations = &state.registrations;
            let number = entry.fd(&state)?.as_raw_fd();
            registrations.ensure(number, registry, direction, &entry.interests)?;
            // A duplicate would keep the file open after an unseen close. A hint sets a timer,
            // which would move a virtual clock.
            state.is_kept =
                cfg!(intercept) && !registrations.has_duplicate() && !virtual_clock::is_on();
            state.sides[direction as usize].poller = Some(registry.id);
            io::Result::Ok(())
        };
        scheduler::with_poller(register).is_some_and(|registered| registered.is_ok())
    }

    /// Repeats `attempt`, which does not block, until it gives something other than `WouldBlock`.
    /// That error comes out if `wait` times out. The caller has just made one attempt itself.
    pub(crate) fn retry<T>(
        &self,
        direction: Direction,
        wait: &Wait,
        mut attempt: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        self.retry_with(direction, wait, || self.with_fd(&mut attempt))
    }

    // ANCHOR: retry
    fn retry_with<T>(
        &self,
        direction: Direction,
        wait: &Wait,
        attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let (readiness, mut backoff) = (self.entry().interests.of(direction), Backoff::new());
        readiness.retry(
            attempt,
            |_| false,
            |snapshot| {
                Ok(if self.register(direction) {
                    readiness.wait_past(snapshot, wait)
                } else {
                    backoff.pause(wait);
                    wait.check()
                })
            },
        )
    }
    // ANCHOR_END: retry

    /// Waits until the descriptor is ready, and no other thread has its turn in `direction`.
    pub(crate) fn take_turn(&self, direction: Direction, wait: &Wait) -> io::Result<Turn<'_>> {
        let entry = self.entry();
        let attempt = || {
            let mut state = entry.state.lock();
            let fd = entry.fd(&state)?;
            if state.sides[direction as usize].is_taken || !fd::is_ready(fd, direction)? {
                return Err(fd::would_block());
            }
            let number = fd.as_raw_fd();
            state.sides[direction as usize].is_taken = true;
            Ok(Turn {
                entry,
                direction,
                number,
            })
        };
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.retry_with(direction, wait, attempt)
            }
            result => result,
        }
    }

    /// As [`retry`](Self::retry), for an attempt that any of several descriptors can satisfy.
    pub(crate) fn retry_on_any<T>(
        all: &[(Self, Direction)],
        wait: &Wait,
        mut attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let each = || {
            all.iter()
                .map(|(watched, direction)| watched.entry().interests.of(*direction))
        };
        let (mut last_wait, mut backoff) = (Ok(()), Backoff::new());
        loop {
            let snapshots = Vec::from_iter(each().map(Readiness::events));
            // As in the kernel, a close does not end the wait. The attempt would report it.
            let is_due = last_wait.is_err()
                || !all.iter().any(|(it, _)| it.entry().is_closed())
                || all
                    .iter()
                    .any(|(it, direction)| it.may_be_ready(*direction));
            match if is_due {
                attempt()
            } else {
                Err(fd::would_block())
            } {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    last_wait.map_err(|gave_up: WaitError| gave_up.into_error(error))?
                }
                result => return result,
            }
            if all.iter().all(|(it, direction)| it.register(*direction)) {
                park_on_any(each().zip(snapshots), wait);
            } else {
                backoff.pause(wait);
            }
            last_wait = wait.check();
        }
    }
}

/// Parks once, unless one of `all` has had an event since its snapshot.
#[inline]
fn park_on_any<'a>(all: impl ExactSizeIterator<Item = (&'a Readiness, Snapshot)>, wait: &Wait) {
    // Nothing is allocated between joining a queue and parking.
    let (count, mut joined) = (all.len(), SmallVec::<[_; 2]>::with_capacity(all.len()));
    joined.extend(all.map_while(|(it, snapshot)| Some((it, it.add_waiter(snapshot)?))));
    if joined.len() == count && wait.check().is_ok() {
        wait.park();
    }
    for (readiness, ticket) in joined {
        readiness.withdraw(ticket);
    }
}

/// The right to make one call that blocks unless the descriptor is ready.
pub(crate) struct Turn<'a> {
    entry: &'a Entry,
    direction: Direction,
    number: RawFd,
}

impl Turn<'_> {
    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: it is a duplicate that the entry keeps, or the number that the caller was given.
        unsafe { BorrowedFd::borrow_raw(self.number) }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.entry.state.lock().sides[self.direction as usize].is_taken = false;
        self.entry.notify(self.direction);
    }
}
