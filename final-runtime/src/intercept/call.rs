//! [`Call`]: one blocking call on a descriptor, made of attempts that do not block.

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, BorrowedFd};

use super::check;
use crate::rt::io::{Turn, Watched, with_backoff};
use crate::rt::park::{self, Wait};
use crate::rt::scheduler::{self, Quantum};
use crate::rt::task::{Blocker, BlockerKind};
use crate::sys::fd::{self, Direction};
use crate::time::virtual_clock;
use crate::util::critical::Critical;

/// The kernel is asked for the descriptor's mode and timeout only once the call has to wait.
pub(super) struct Call<'fd> {
    fd: BorrowedFd<'fd>,
    direction: Direction,
    kind: BlockerKind,
    is_blocking: Option<bool>,
    wait: Option<Wait>,
    watched: Option<Watched>,
}

impl<'fd> Call<'fd> {
    /// Gives `None` if the call is for libc, because the caller cannot park or the number is no
    /// descriptor's.
    #[inline]
    pub(super) fn on(fd: c_int, direction: Direction) -> Option<Self> {
        if virtual_clock::is_on() {
            // What a test prints must not change the order of its threads.
            if matches!(fd, libc::STDOUT_FILENO | libc::STDERR_FILENO) {
                return None;
            }
            virtual_clock::note_use(fd);
        }
        (fd >= 0 && super::can_park()).then(|| Self {
            // SAFETY: it goes only to system calls that the caller could have made with the same
            // number. They fail if it is not open.
            fd: unsafe { BorrowedFd::borrow_raw(fd) },
            direction,
            kind: match direction {
                Direction::Read => BlockerKind::Read,
                Direction::Write => BlockerKind::Write,
            },
            is_blocking: None,
            wait: None,
            watched: None,
        })
    }

    pub(super) fn shown_as(self, kind: BlockerKind) -> Self {
        Self { kind, ..self }
    }

    /// The call waits as `wait` says, whatever the descriptor's settings are.
    pub(super) fn waiting(self, wait: Wait) -> Self {
        Self {
            is_blocking: Some(true),
            wait: Some(wait),
            ..self
        }
    }

    pub(super) fn fd(&self) -> BorrowedFd<'fd> {
        self.fd
    }

    pub(super) fn direction(&self) -> Direction {
        self.direction
    }

    /// Whether the kernel would make the call wait.
    pub(super) fn is_blocking(&mut self) -> bool {
        *self
            .is_blocking
            .get_or_insert_with(|| fd::would_wait(self.fd, self.direction).unwrap_or(false))
    }

    fn wait(&mut self) -> Wait {
        *self.wait.get_or_insert_with(|| {
            let timeout = fd::timeout(self.fd, self.direction).unwrap_or(None);
            let wait =
                Wait::on(Blocker::new(self.kind, self.fd.as_raw_fd() as u64)).at_most(timeout);
            // `println!` panics if its write fails.
            let is_printing = self.direction == Direction::Write && fd::is_standard_stream(self.fd);
            if is_printing {
                wait
            } else {
                wait.cancellable()
            }
        })
    }

    /// Lets a thread yield, or be cancelled, even if none of its calls has to wait. A write that
    /// has room is never cancelled.
    pub(super) fn begin(&mut self, quantum: Quantum) -> io::Result<()> {
        if self.direction == Direction::Write {
            scheduler::spend_budget_within(quantum);
            return Ok(());
        }
        match park::begin_cancellable_call_within(quantum) {
            Err(cause) if self.is_blocking() => Err(cause.into()),
            _ => Ok(()),
        }
    }

    /// Repeats `attempt`, which does not block, until it gives something other than `EAGAIN`. That
    /// error comes out if the descriptor is non-blocking, or when its timeout passes.
    #[inline]
    pub(super) fn retry<T>(
        &mut self,
        mut attempt: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.watched.is_none() {
            let critical = Critical::enter();
            match attempt(self.fd) {
                Err(error) if error.kind() == ErrorKind::WouldBlock && self.is_blocking() => {
                    drop(critical)
                }
                result => return result,
            }
        }
        let wait = self.wait();
        let watched = self.watched.get_or_insert_with(|| Watched::new(self.fd));
        watched.retry(self.direction, &wait, attempt)
    }

    /// As [`retry`](Self::retry), for a wait whose end no poller announces.
    pub(super) fn retry_with_backoff<T>(
        &mut self,
        mut attempt: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let fd = self.fd;
        let mut attempt = || {
            let _critical = Critical::enter();
            attempt(fd)
        };
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock && self.is_blocking() => {
                with_backoff(&self.wait(), attempt)
            }
            result => result,
        }
    }

    /// Waits until the descriptor is ready, for a call that has no form that does not block. No
    /// other virtual thread makes such a call until the result is dropped.
    pub(super) fn take_turn(&mut self) -> io::Result<Turn<'_>> {
        let wait = self.wait();
        let watched = self.watched.get_or_insert_with(|| Watched::new(self.fd));
        watched.take_turn(self.direction, &wait)
    }

    /// Moves bytes with `step`, which is told how many have moved. As in the kernel, a blocking
    /// call goes on while `wants_more`, and an error after the first byte gives a short count.
    #[inline]
    pub(super) fn transfer(
        &mut self,
        mut step: impl FnMut(&mut Self, usize) -> io::Result<usize>,
        wants_more: impl Fn(usize) -> bool,
    ) -> io::Result<isize> {
        self.begin(Quantum::NORMAL)?;
        let mut done = step(self, 0)?;
        while done > 0 && wants_more(done) && self.is_blocking() {
            match step(self, done) {
                Ok(0) | Err(_) => break,
                Ok(more) => done += more,
            }
        }
        Ok(done as isize)
    }
}

/// A libc function's count of bytes.
#[inline]
pub(super) fn count(status: isize) -> io::Result<usize> {
    check(status).map(|count| count as usize)
}
