//! [`Registered`]: a descriptor's place in the pollers, and the threads that wait for it.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;

use super::readiness::{Interests, Readiness, Snapshot, Turn};
use super::registrations::Registrations;
use super::{blocking_poll, standby};
use crate::rt::park::{Wait, WaitError};
use crate::rt::poller::Registry;
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind};
use crate::sys::fd::{self, Direction};

/// It registers the descriptor when a call first has to wait, and must be dropped before that
/// is closed. Each method must be given the descriptor that it was made for.
pub(crate) struct Registered {
    number: RawFd,
    shared: Arc<Shared>,
}

/// The clones of a descriptor have one registration and one queue, so an event wakes one thread
/// however many clones there are.
#[derive(Default)]
struct Shared {
    registrations: Registrations,
    interests: Arc<Interests>,
}

impl Registered {
    pub(crate) fn new(fd: BorrowedFd<'_>) -> Self {
        #[cfg(intercept)]
        super::watched::release(fd.as_raw_fd());
        Self {
            number: fd.as_raw_fd(),
            shared: Arc::default(),
        }
    }

    pub(crate) fn for_duplicate(&self, duplicate: BorrowedFd<'_>) -> Self {
        #[cfg(intercept)]
        super::watched::release(duplicate.as_raw_fd());
        Self {
            number: duplicate.as_raw_fd(),
            shared: Arc::clone(&self.shared),
        }
    }

    #[inline]
    pub(super) fn readiness(&self, direction: Direction) -> &Readiness {
        self.shared.interests.of(direction)
    }

    pub(super) fn take_turn(&self, direction: Direction) -> Option<Turn> {
        match direction {
            Direction::Read => Turn::take(&self.shared.interests, |both| &both.read),
            Direction::Write => Turn::take(&self.shared.interests, |both| &both.write),
        }
    }

    /// Repeats `attempt` until it gives something other than `WouldBlock`. That error comes out
    /// when the wait times out. `start_wait` is called when the first wait begins, and gives
    /// `None` if the call must not wait.
    ///
    /// `drains` says whether a result shows that nothing is left for now.
    #[inline]
    pub(crate) fn retry<R>(
        &self,
        (fd, direction): (BorrowedFd<'_>, Direction),
        attempt: impl FnMut() -> io::Result<R>,
        drains: impl Fn(&R) -> bool,
        start_wait: impl Fn() -> Option<Wait>,
    ) -> io::Result<R> {
        let mut wait = None;
        self.readiness(direction)
            .retry(attempt, drains, |snapshot| {
                match wait.get_or_insert_with(&start_wait) {
                    Some(wait) => self.wait(fd, direction, snapshot, wait),
                    None => Ok(Err(WaitError::TimedOut)),
                }
            })
    }

    /// Waits until a blocking call on `fd` would go ahead.
    pub(crate) fn wait_until_ready(
        &self,
        fd: BorrowedFd<'_>,
        direction: Direction,
        wait: &Wait,
    ) -> io::Result<()> {
        let look = || fd::expect_ready(fd, direction);
        self.retry((fd, direction), look, |()| false, || Some(*wait))
    }

    // ANCHOR: wait
    /// Waits until an attempt is worth making. The outer error is a failure to wait.
    #[inline]
    fn wait(
        &self,
        fd: BorrowedFd<'_>,
        direction: Direction,
        snapshot: Snapshot,
        wait: &Wait,
    ) -> io::Result<Result<(), WaitError>> {
        if self.register_here(direction)? {
            return Ok(self.readiness(direction).wait_past(snapshot, wait));
        }
        // An OS thread has no poller, and a pinned thread may hold the only carrier that could poll.
        let mut polled = Ok(());
        wait.hold_os_thread(|| polled = blocking_poll::poll(fd, direction, wait));
        polled.map(|()| wait.check())
    }
    // ANCHOR_END: wait

    /// Makes sure that a poller watches the descriptor. Returns `false` if the caller is pinned,
    /// or is not a virtual thread.
    fn register_here(&self, direction: Direction) -> io::Result<bool> {
        let register = |registry: &Arc<Registry>| self.register(registry, direction);
        match scheduler::with_poller(register) {
            Some(registered) => registered.map(|()| true),
            // A bound thread could wait in `poll`, but would need two more descriptors to be
            // cancellable there.
            None if scheduler::can_park() => register(standby::registry()?).map(|()| true),
            None => Ok(false),
        }
    }

    pub(super) fn register(
        &self,
        registry: &Arc<Registry>,
        direction: Direction,
    ) -> io::Result<()> {
        let Shared {
            registrations,
            interests,
        } = &*self.shared;
        registrations.ensure(self.number, registry, direction, interests)
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        let has_clones = Arc::strong_count(&self.shared) > 1;
        let was_registered = self.shared.registrations.end(self.number);
        if !has_clones {
            return;
        }
        for readiness in [Direction::Read, Direction::Write].map(|it| self.readiness(it)) {
            readiness.remove_waker(self.number);
            if was_registered {
                // Whoever waits on a clone tries again, and so registers that one.
                readiness
                    .signal_all()
                    .into_iter()
                    .for_each(|waker| waker.wake());
            }
        }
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

/// [`Registered::wait_until_ready`] for a descriptor that no other thread waits for.
pub(crate) fn wait_until_ready(
    fd: BorrowedFd<'_>,
    direction: Direction,
    wait: &Wait,
) -> io::Result<()> {
    Registered::new(fd).wait_until_ready(fd, direction, wait)
}
