//! A descriptor's blocking mode and timeouts, as its user sees them.
//!
//! The kernel keeps one set for a descriptor and all its duplicates. While they are
//! all ours, the kernel's mode is non-blocking, which puts its timeouts out of action,
//! and the values here stand in for both. Once a duplicate is *handed out*, its new
//! owner expects the kernel's to be true. From then on these are only a copy of them.
//!
//! **Orderings.** The change of owner is one step under a read-write lock, and so is each
//! change of a setting. Whatever relies on the descriptor being ours holds that lock for
//! reading, across one call that cannot block. So does a copy, or an old one could
//! overwrite a new setting. Those who take no lock go by `handed_out`.
//!
//! Loom models: `mode`.

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::time::Duration;

use crate::sys::fd::{self, Direction};
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};
use crate::util::shim::{AtomicBool, AtomicU64, RwLock, RwLockReadGuard};

const DIRECTIONS: [Direction; 2] = [Direction::Read, Direction::Write];

#[derive(Default)]
pub(super) struct Mode {
    nonblocking: AtomicBool,
    /// Nanoseconds by direction, or zero for none.
    timeouts: [AtomicU64; 2],
    /// Set last, so that whoever sees it may believe the kernel's settings.
    handed_out: AtomicBool,
    changing: RwLock<()>,
}

impl Mode {
    /// Takes the settings over from the kernel. Those of a standard stream stay there,
    /// because other processes rely on them.
    pub(super) fn take_over(fd: BorrowedFd<'_>) -> Self {
        let mode = Self::default();
        mode.copy_from_kernel(fd);
        let is_ours = !fd::is_standard_stream(fd) && fd::set_nonblocking(fd, true).is_ok();
        mode.handed_out.store(!is_ours, Relaxed);
        mode
    }

    /// Gives the settings back to the kernel, for good.
    pub(super) fn hand_out(&self, fd: BorrowedFd<'_>) {
        let _alone = self.changing.write();
        if self.is_handed_out() {
            return;
        }
        // What is not a socket has no timeouts, and a socket that refuses them is dead.
        for direction in DIRECTIONS {
            let _ = fd::set_timeout(fd, direction, self.timeout(direction));
        }
        let _ = fd::set_nonblocking(fd, self.is_nonblocking());
        self.handed_out.store(true, Release);
    }

    /// Keeps the descriptor ours, and so non-blocking, while the result lives. The caller
    /// must not park meanwhile. Gives `None` if it has been handed out.
    #[inline]
    pub(super) fn keep(&self) -> Option<RwLockReadGuard<'_, ()>> {
        let kept = self.changing.read().expect("no change panics");
        (!self.is_handed_out()).then_some(kept)
    }

    #[inline]
    pub(super) fn is_handed_out(&self) -> bool {
        self.handed_out.load(Acquire)
    }

    #[cold]
    pub(super) fn copy_from_kernel(&self, fd: BorrowedFd<'_>) {
        let _steady = self.changing.read();
        let nonblocking = fd::is_nonblocking(fd).unwrap_or(false);
        self.nonblocking.store(nonblocking, Relaxed);
        for direction in DIRECTIONS {
            self.note_timeout(direction, fd::timeout(fd, direction).unwrap_or(None));
        }
    }

    #[inline]
    pub(super) fn is_nonblocking(&self) -> bool {
        self.nonblocking.load(Relaxed)
    }

    pub(super) fn set_nonblocking(&self, fd: BorrowedFd<'_>, to: bool) -> io::Result<()> {
        let _alone = self.changing.write();
        if self.is_handed_out() {
            fd::set_nonblocking(fd, to)?;
        }
        self.nonblocking.store(to, Relaxed);
        Ok(())
    }

    #[inline]
    pub(super) fn timeout(&self, direction: Direction) -> Option<Duration> {
        let nanos = self.timeouts[direction as usize].load(Relaxed);
        (nanos != 0).then(|| Duration::from_nanos(nanos))
    }

    pub(super) fn set_timeout(
        &self,
        fd: BorrowedFd<'_>,
        direction: Direction,
        to: Option<Duration>,
    ) -> io::Result<()> {
        let to = nonzero_timeout(to)?;
        let _alone = self.changing.write();
        if self.is_handed_out() {
            fd::set_timeout(fd, direction, to)?;
        }
        self.note_timeout(direction, to);
        Ok(())
    }

    fn note_timeout(&self, direction: Direction, to: Option<Duration>) {
        let nanos = to.map_or(0, |to| to.as_nanos().try_into().unwrap_or(u64::MAX));
        self.timeouts[direction as usize].store(nanos, Relaxed);
    }
}

/// Refuses a timeout of zero, with std's error.
pub(crate) fn nonzero_timeout(timeout: Option<Duration>) -> io::Result<Option<Duration>> {
    let why = "cannot set a 0 duration timeout";
    match timeout {
        Some(Duration::ZERO) => Err(io::Error::new(ErrorKind::InvalidInput, why)),
        _ => Ok(timeout),
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_descriptor_is_not_handed_out_in_the_middle_of_an_attempt() {
        let (socket, _far) = std::os::unix::net::UnixStream::pair().unwrap();
        let (fd, mode) = (socket.as_fd(), Mode::take_over(socket.as_fd()));
        std::thread::scope(|scope| {
            let _attempt = mode.keep().unwrap();
            for _ in 0..2 {
                scope.spawn(|| {
                    mode.hand_out(fd);
                    assert!(!fd::is_nonblocking(fd).unwrap());
                });
            }
            std::thread::sleep(Duration::from_millis(50));
            assert!(fd::is_nonblocking(fd).unwrap() && !mode.is_handed_out());
        });
        assert!(mode.keep().is_none());
    }
}
