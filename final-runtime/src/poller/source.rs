//! The retry loop behind every socket call: try, register, park, try again.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use mio::{Interest, Token};

use super::readiness::{Readiness, Snapshot};
use super::{Interests, Registry};
use crate::scheduler::{self, Quantum};
use crate::shim::Lock;
use crate::sys::fd::{self, Direction};
use crate::thread::{Blocker, BlockerKind, GaveUp, Wait};

/// A non-blocking descriptor whose calls block by parking.
pub(crate) struct Source<T: AsFd> {
    io: T,
    interests: Arc<Interests>,
    /// One for each carrier on which a call has had to wait.
    registrations: Lock<Vec<Registration>>,
    /// The descriptor's own blocking mode and timeouts are out of action, because
    /// it is really non-blocking. These stand in for them.
    nonblocking: AtomicBool,
    /// Nanoseconds by direction, or zero for none.
    timeouts: [AtomicU64; 2],
}

struct Registration {
    registry: Weak<Registry>,
    token: Token,
    interest: Interest,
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
        Self {
            io,
            interests: Arc::default(),
            registrations: Lock::default(),
            nonblocking: AtomicBool::new(false),
            timeouts: Default::default(),
        }
    }

    pub(crate) fn get(&self) -> &T {
        &self.io
    }

    pub(crate) fn set_nonblocking(&self, nonblocking: bool) {
        self.nonblocking.store(nonblocking, Relaxed);
    }

    pub(crate) fn timeout(&self, direction: Direction) -> Option<Duration> {
        let nanos = self.timeouts[direction as usize].load(Relaxed);
        (nanos != 0).then(|| Duration::from_nanos(nanos))
    }

    pub(crate) fn set_timeout(&self, direction: Direction, to: Option<Duration>) -> io::Result<()> {
        let nanos = match to {
            Some(Duration::ZERO) => return Err(zero_timeout()),
            Some(timeout) => timeout.as_nanos().try_into().unwrap_or(u64::MAX),
            None => 0,
        };
        self.timeouts[direction as usize].store(nanos, Relaxed);
        Ok(())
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

    /// Repeats `attempt` until it gives something other than `WouldBlock`. That
    /// error comes out when the timeout passes, as it does from std's sockets.
    #[inline(always)]
    pub(crate) fn call<R>(
        &self,
        direction: Direction,
        attempt: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.retry(self.patience(direction), attempt, |_| false)
    }

    /// [`Self::call`] for a read from a byte stream, where fewer bytes than `room`
    /// show that there are no more for now.
    #[inline(always)]
    pub(crate) fn read_stream(
        &self,
        room: usize,
        attempt: impl FnMut(&T) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let is_short = |&read: &usize| 0 < read && read < room;
        self.retry(self.patience(Direction::Read), attempt, is_short)
    }

    #[inline(always)]
    pub(crate) fn retry<R>(
        &self,
        patience: Patience,
        mut attempt: impl FnMut(&T) -> io::Result<R>,
        drains: impl Fn(&R) -> bool,
    ) -> io::Result<R> {
        if self.nonblocking.load(Relaxed) {
            return attempt(&self.io);
        }
        scheduler::spend_budget_within(patience.quantum);

        let readiness = self.readiness(patience.direction);
        let mut wait = None;
        let mut timed_out = false;
        loop {
            let snapshot = readiness.snapshot();
            if wait.is_some() || !readiness.is_drained(snapshot) {
                match attempt(&self.io) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Err(error) if error.kind() == ErrorKind::WouldBlock && !timed_out => {}
                    result => {
                        if result.as_ref().is_ok_and(&drains) {
                            readiness.note_drained(snapshot);
                        }
                        return result;
                    }
                }
            }
            let wait = wait.get_or_insert_with(|| self.wait_for(patience));
            // After a timeout there is one last attempt, since the poller may be
            // behind. It also supplies the operating system's own error.
            timed_out = self.wait(patience.direction, snapshot, wait)? == Err(GaveUp::TimedOut);
        }
    }

    fn readiness(&self, direction: Direction) -> &Readiness {
        match direction {
            Direction::Read => &self.interests.read,
            Direction::Write => &self.interests.write,
        }
    }

    fn wait_for(&self, patience: Patience) -> Wait {
        let kind = match patience.direction {
            Direction::Read => BlockerKind::Read,
            Direction::Write => BlockerKind::Write,
        };
        Wait::on(Blocker::new(kind, self.io.as_fd().as_raw_fd() as u64)).at_most(patience.timeout)
    }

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
        wait.hold_os_thread(|| polled = fd::poll(self.io.as_fd(), direction, wait.remaining()));
        polled.map(|()| wait.check())
    }

    /// Makes sure that the caller's carrier watches the descriptor. Returns `false`
    /// if the caller cannot give that carrier up, or has none.
    fn register_here(&self, direction: Direction) -> io::Result<bool> {
        let register = |registry: &Arc<Registry>| self.register(registry, interest(direction));
        Ok(scheduler::with_poller(register).transpose()?.is_some())
    }

    fn register(&self, registry: &Arc<Registry>, interest: Interest) -> io::Result<()> {
        let fd = self.io.as_fd().as_raw_fd();
        let mut registrations = self.registrations.lock();
        let is_here = |known: &&mut Registration| known.registry.as_ptr() == Arc::as_ptr(registry);
        match registrations.iter_mut().find(is_here) {
            Some(known) if known.interest | interest == known.interest => {}
            Some(known) => {
                registry.change(fd, known.token, known.interest | interest)?;
                known.interest |= interest;
            }
            None => {
                registrations.retain(|known| known.registry.strong_count() > 0);
                registrations.reserve_exact(1);
                registrations.push(Registration {
                    token: registry.add(fd, interest, Arc::clone(&self.interests))?,
                    registry: Arc::downgrade(registry),
                    interest,
                });
            }
        }
        Ok(())
    }
}

fn interest(direction: Direction) -> Interest {
    match direction {
        // Linux cuts a read short at urgent data, so the poller must hear of it.
        #[cfg(target_os = "linux")]
        Direction::Read => Interest::READABLE | Interest::PRIORITY,
        #[cfg(not(target_os = "linux"))]
        Direction::Read => Interest::READABLE,
        Direction::Write => Interest::WRITABLE,
    }
}

/// std's error for a timeout of zero.
pub(crate) fn zero_timeout() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "cannot set a 0 duration timeout")
}

impl<T: AsFd> Drop for Source<T> {
    fn drop(&mut self) {
        let fd = self.io.as_fd().as_raw_fd();
        for known in self.registrations.lock().drain(..) {
            if let Some(registry) = known.registry.upgrade() {
                registry.remove(fd, known.token);
            }
        }
    }
}
