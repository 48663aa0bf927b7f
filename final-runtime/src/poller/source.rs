//! What is behind every socket call: try, register, park, try again.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::mode::Mode;
use super::readiness::{Readiness, Snapshot};
use super::registrations::Registrations;
use super::{Interests, Registry, with_backoff};
use crate::cancel;
use crate::compensator::try_blocking;
use crate::continuation::between_switches;
use crate::scheduler::{self, Quantum};
use crate::sys::fd::{self, Direction};
use crate::thread::{Blocker, BlockerKind, GaveUp, Wait};

/// A non-blocking descriptor whose calls block by parking.
pub(crate) struct Source<T: AsFd> {
    /// Before `io`, so that they end before the descriptor closes.
    registrations: Registrations,
    io: T,
    interests: Arc<Interests>,
    /// Shared with the clones.
    mode: Arc<Mode>,
}

/// How long a call is willing to wait.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub(crate) direction: Direction,
    pub(crate) timeout: Option<Duration>,
    pub(crate) quantum: Quantum,
}

impl<T: AsFd> Source<T> {
    /// `io` is in non-blocking mode already.
    pub(crate) fn new(io: T) -> Self {
        Self::with_mode(io, Arc::default())
    }

    /// `io` is new, and nobody else has a duplicate of it.
    pub(crate) fn unblock(io: T) -> io::Result<Self> {
        fd::set_nonblocking(io.as_fd(), true)?;
        Ok(Self::new(io))
    }

    /// `io` comes from the user, and keeps the mode and timeouts that it has.
    pub(crate) fn take_in(io: T) -> Self {
        let mode = Mode::take_over(io.as_fd());
        Self::with_mode(io, Arc::new(mode))
    }

    fn with_mode(io: T, mode: Arc<Mode>) -> Self {
        Self {
            registrations: Registrations::new(io.as_fd().as_raw_fd()),
            io,
            interests: Arc::default(),
            mode,
        }
    }

    /// The descriptor, really in the mode that it has seemed to be in.
    pub(crate) fn hand_out(self) -> T {
        self.mode.hand_out(self.io.as_fd());
        self.io
    }

    pub(crate) fn try_clone(&self) -> io::Result<Self>
    where
        T: From<OwnedFd>,
    {
        let duplicate = fd::duplicate(self.io.as_fd())?;
        Ok(Self::with_mode(duplicate.into(), Arc::clone(&self.mode)))
    }

    pub(crate) fn get(&self) -> &T {
        &self.io
    }

    pub(crate) fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.mode.set_nonblocking(self.io.as_fd(), nonblocking)
    }

    #[inline]
    pub(crate) fn timeout(&self, direction: Direction) -> Option<Duration> {
        if self.mode.is_handed_out() {
            self.mode.copy_from_kernel(self.io.as_fd());
        }
        self.mode.timeout(direction)
    }

    pub(crate) fn set_timeout(&self, direction: Direction, to: Option<Duration>) -> io::Result<()> {
        self.mode.set_timeout(self.io.as_fd(), direction, to)
    }

    /// Whether reading has been shut down, and the socket seems to be in blocking mode.
    pub(crate) fn has_ended(&self) -> bool {
        !self.mode.is_nonblocking() && fd::is_shut_for_reading(self.io.as_fd())
    }

    /// The patience that the descriptor's settings give to a call.
    #[inline]
    pub(crate) fn patience(&self, direction: Direction) -> Patience {
        Patience {
            direction,
            timeout: self.timeout(direction),
            quantum: Quantum::NORMAL,
        }
    }

    // ANCHOR: retry
    /// Repeats `attempt` until it gives something other than `WouldBlock`. That
    /// error comes out when the timeout passes, as it does from std's sockets. This is a
    /// cancellation point.
    ///
    /// `drains` says whether a result shows that nothing is left for now.
    #[inline(always)]
    pub(crate) fn retry<R>(
        &self,
        patience: Patience,
        mut attempt: impl FnMut(&T) -> io::Result<R>,
        drains: impl Fn(&R) -> bool,
    ) -> io::Result<R> {
        if self.mode.is_nonblocking() {
            return between_switches(|| attempt(&self.io));
        }
        cancel::spend_budget_within(patience.quantum)?;

        let mut wait = None;
        self.readiness(patience.direction).retry(
            || between_switches(|| attempt(&self.io)),
            drains,
            #[inline(always)]
            |snapshot| {
                let wait = wait.get_or_insert_with(|| self.wait_for(patience));
                self.wait(patience.direction, snapshot, wait)
            },
        )
    }
    // ANCHOR_END: retry

    pub(super) fn readiness(&self, direction: Direction) -> &Readiness {
        match direction {
            Direction::Read => &self.interests.read,
            Direction::Write => &self.interests.write,
        }
    }

    fn wait_for(&self, patience: Patience) -> Wait {
        let wait = wait_on(self.io.as_fd(), patience.direction);
        wait.at_most(patience.timeout).cancellable()
    }

    // ANCHOR: wait
    /// Waits until an attempt is worth making. The outer error is a failure to wait.
    #[inline(always)]
    fn wait(
        &self,
        direction: Direction,
        snapshot: Snapshot,
        wait: &Wait,
    ) -> io::Result<Result<(), GaveUp>> {
        if self.register_here(direction)? {
            return Ok(self.readiness(direction).wait(snapshot, wait));
        }
        // An OS thread has no poller, and a pinned thread keeps its own from running.
        let mut polled = Ok(());
        wait.hold_os_thread(|| polled = cancel::poll(self.io.as_fd(), direction, wait));
        polled.map(|()| wait.check())
    }
    // ANCHOR_END: wait

    /// Makes sure that the caller's carrier watches the descriptor. Returns `false`
    /// if the caller cannot give that carrier up, or has none.
    fn register_here(&self, direction: Direction) -> io::Result<bool> {
        let register = |registry: &Arc<Registry>| self.register(registry, direction);
        Ok(scheduler::with_poller(register).transpose()?.is_some())
    }

    pub(super) fn register(
        &self,
        registry: &Arc<Registry>,
        direction: Direction,
    ) -> io::Result<()> {
        self.registrations
            .ensure(registry, direction, &self.interests)
    }
}

/// The calls of a descriptor that can have clones. If one of those has been handed
/// out, the descriptor really blocks, and no attempt may be made on a carrier.
impl<T: AsFd + Sync> Source<T> {
    /// [`Self::retry`] with the descriptor's own patience.
    #[inline(always)]
    pub(crate) fn call<R: Send>(
        &self,
        direction: Direction,
        attempt: impl FnMut(&T) -> io::Result<R> + Send,
    ) -> io::Result<R> {
        self.call_with(self.patience(direction), attempt)
    }

    /// [`Self::call`] for a listener, which has a longer quantum.
    #[inline(always)]
    pub(crate) fn accept<R: Send>(
        &self,
        attempt: impl FnMut(&T) -> io::Result<R> + Send,
    ) -> io::Result<R> {
        let patience = Patience {
            quantum: Quantum::ACCEPT,
            ..self.patience(Direction::Read)
        };
        self.call_with(patience, attempt)
    }

    #[inline(always)]
    fn call_with<R: Send>(
        &self,
        patience: Patience,
        mut attempt: impl FnMut(&T) -> io::Result<R> + Send,
    ) -> io::Result<R> {
        let attempt = |_: &T| self.attempt(patience.direction, &mut attempt);
        self.retry(patience, attempt, |_| false)
    }

    /// [`Self::call`] for a write that waits for room at another socket, of which
    /// this one's readiness says nothing.
    pub(crate) fn call_unannounced<R: Send>(
        &self,
        mut attempt: impl FnMut(&T) -> io::Result<R> + Send,
    ) -> io::Result<R> {
        let patience = self.patience(Direction::Write);
        if self.mode.is_nonblocking() {
            return between_switches(|| attempt(&self.io));
        }
        cancel::spend_budget()?;
        let attempt = || between_switches(|| self.attempt(Direction::Write, &mut attempt));
        with_backoff(&self.wait_for(patience), attempt)
    }

    #[inline(always)]
    fn attempt<R: Send>(
        &self,
        direction: Direction,
        attempt: &mut (impl FnMut(&T) -> io::Result<R> + Send),
    ) -> io::Result<R> {
        let kept = self.mode.keep();
        match kept.is_some() || self.mode.is_nonblocking() {
            true => attempt(&self.io),
            false => self.attempt_on_pool(direction, attempt),
        }
    }

    /// Being ready is not enough: another process may get there first.
    #[cold]
    fn attempt_on_pool<R: Send>(
        &self,
        direction: Direction,
        attempt: &mut (dyn FnMut(&T) -> io::Result<R> + Send),
    ) -> io::Result<R> {
        if !fd::is_ready(self.io.as_fd(), direction)? {
            return Err(fd::would_block());
        }
        try_blocking(Location::caller(), || attempt(&self.io))?
    }
}

/// A wait that the thread dump shows as a read or write of `fd`.
pub(crate) fn wait_on(fd: BorrowedFd<'_>, direction: Direction) -> Wait {
    let kind = match direction {
        Direction::Read => BlockerKind::Read,
        Direction::Write => BlockerKind::Write,
    };
    Wait::on(Blocker::new(kind, fd.as_raw_fd() as u64))
}

/// Waits until `fd` is ready, whatever its mode, and leaves that as it is.
pub(crate) fn wait_until_ready(
    fd: BorrowedFd<'_>,
    direction: Direction,
    wait: &Wait,
) -> io::Result<()> {
    if fd::is_ready(fd, direction)? {
        return Ok(());
    }
    // A poller takes each descriptor once, and another thread may be waiting too.
    let source = Source::new(fd::duplicate(fd)?);
    loop {
        let snapshot = source.readiness(direction).snapshot();
        if fd::is_ready(fd, direction)? {
            return Ok(());
        }
        if let Err(gave_up) = source.wait(direction, snapshot, wait)? {
            return Err(gave_up.into_error(fd::would_block()));
        }
    }
}
