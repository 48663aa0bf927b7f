//! Standard input.
//!
//! Every read goes through std's handle, so there is one buffer, and nothing is read while no
//! thread asks for it. Where std's read would neither park nor be cancelled, and may have to
//! wait, it is made on the compensator pool. A wait for the descriptor would not do, because std
//! does not tell whether its buffer has bytes.

use std::io::{self, BufRead, IoSliceMut, Lines, Read};
use std::sync::{LockResult, PoisonError};
use std::time::Duration;

use super::is_intercepted;
use crate::rt::io::{begin_call, run_cancellably, wait_on, wait_until_ready};
use crate::rt::task::{self, Cancelled};
use crate::sync::{Mutex, MutexGuard};
use crate::sys::fd::{self, Direction};
use crate::sys::interrupt::claim_signal;
use crate::time::virtual_clock;
use crate::util::macros::{opaque_debug, shows_descriptor};

/// How many bytes this module has left in std's buffer, which std does not tell. The wait for this
/// lock parks every kind of thread and can be cancelled, so it comes before the wait for std's.
static BUFFERED: Mutex<usize> = Mutex::new(0);

/// A handle to standard input, like [`std::io::stdin`]. The two share their buffer.
///
/// std does not tell what is in that buffer. If std's handle has taken what this one read ahead, the
/// next read here is std's own. On a thread where that does not park, it holds the carrier.
#[must_use]
pub fn stdin() -> Stdin {
    Stdin(())
}

/// Standard input, like [`std::io::Stdin`].
///
/// ```
/// use final_runtime::io::{self, Read};
///
/// fn ask_name() -> io::Result<String> {
///     let mut name = String::new();
///     io::stdin().read_line(&mut name)?;
///     Ok(name)
/// }
/// # assert_eq!(io::stdin().take(0).read(&mut [0])?, 0);
/// # Ok::<(), io::Error>(())
/// ```
pub struct Stdin(());

/// Sole use of standard input and its buffer. It may be held across a park.
///
/// ```
/// use final_runtime::io::{self, BufRead};
///
/// let first_lines = io::stdin().lock().lines().take(3);
/// assert_eq!(first_lines.size_hint().1, Some(3));
/// ```
#[must_use = "if unused stdin will immediately unlock"]
pub struct StdinLock<'a> {
    /// It is on the heap, so that the pool can use it while a compact thread is parked.
    inner: Box<io::StdinLock<'a>>,
    buffered: MutexGuard<'a, usize>,
}

opaque_debug!(Stdin, StdinLock<'_>);
shows_descriptor!(Stdin, |_this| fd::standard_stream(libc::STDIN_FILENO));
shows_descriptor!(StdinLock<'_>, |_this| fd::standard_stream(
    libc::STDIN_FILENO
));

impl Stdin {
    /// Waits for sole use of the stream.
    pub fn lock(&self) -> StdinLock<'static> {
        StdinLock::new(BUFFERED.lock())
    }

    fn lock_for_read(&self) -> io::Result<StdinLock<'static>> {
        Ok(StdinLock::new(BUFFERED.lock_cancellable()?))
    }

    /// Appends a line, with its newline, to `buf`.
    pub fn read_line(&self, buf: &mut String) -> io::Result<usize> {
        self.lock_for_read()?.read_line(buf)
    }

    /// The lines, without their newlines.
    #[must_use = "`self` will be dropped if the result is not used"]
    pub fn lines(self) -> Lines<StdinLock<'static>> {
        self.lock().lines()
    }
}

/// Each call holds the lock from its start to its end.
macro_rules! read_under_lock {
    ($($handle:ty),*) => {$(
        impl Read for $handle {
            methods_under_lock!(
                read(&mut [u8]) -> usize,
                read_vectored(&mut [IoSliceMut<'_>]) -> usize,
                read_to_end(&mut Vec<u8>) -> usize,
                read_to_string(&mut String) -> usize,
                read_exact(&mut [u8]) -> ()
            );
        }
    )*};
}

macro_rules! methods_under_lock {
    ($($name:ident($buf:ty) -> $result:ty),*) => {$(
        fn $name(&mut self, buf: $buf) -> io::Result<$result> {
            self.lock_for_read()?.$name(buf)
        }
    )*};
}

read_under_lock!(Stdin, &Stdin);

impl StdinLock<'static> {
    fn new(buffered: LockResult<MutexGuard<'static, usize>>) -> Self {
        Self {
            buffered: buffered.unwrap_or_else(PoisonError::into_inner),
            inner: Box::new(io::stdin().lock()),
        }
    }
}

/// std's lock, while its holder waits for another OS thread to fill the buffer.
struct Lent<'a, 'b>(&'a mut io::StdinLock<'b>);

// SAFETY: only the unlocking is tied to the holder's thread, and the borrower does not unlock. It
// uses the buffer behind the lock, which any thread that takes the lock may use.
unsafe impl Send for Lent<'_, '_> {}

impl Lent<'_, '_> {
    fn fill(self) -> io::Result<usize> {
        self.0.fill_buf().map(<[u8]>::len)
    }
}

impl StdinLock<'_> {
    /// Returns once std's read would not wait. Gives `true` if it has found the end of the input, which
    /// a terminal reports only once.
    fn wait_for_input(&mut self) -> io::Result<bool> {
        let (fd, direction) = (fd::standard_stream(libc::STDIN_FILENO), Direction::Read);
        begin_call(direction)?;
        // std takes a closed descriptor for an empty one.
        if !fd::would_wait(fd, direction).unwrap_or(false) || fd::is_ready(fd, direction)? {
            return Ok(false);
        }
        let wait = wait_on(fd, direction).cancellable();
        // On virtual time, a seed could not say when a thread of the pool finishes. With no signal,
        // nothing could cancel its call.
        if !virtual_clock::is_on() && claim_signal().is_some() {
            let lent = Lent(&mut self.inner);
            // SAFETY: the lock is on the heap, and the call borrows nothing else.
            let filled = unsafe { run_cancellably(&wait, Duration::ZERO, || lent.fill()) };
            if let Ok(len) = filled {
                return Ok(len? == 0);
            }
        }
        wait_until_ready(fd, direction, &wait).map(|()| false)
    }

    fn read_with(
        &mut self,
        read: impl FnOnce(&mut &[u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let len = read(&mut self.fill_buf()?)?;
        self.consume(len);
        Ok(len)
    }
}

impl Read for StdinLock<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.read_with(|bytes| bytes.read(buf))
    }

    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.read_with(|bytes| bytes.read_vectored(bufs))
    }
}

impl BufRead for StdinLock<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let must_wait_itself = !is_intercepted() && !task::may_simply_block();
        if *self.buffered == 0 && must_wait_itself && self.wait_for_input()? {
            return Ok(&[]);
        }
        *self.buffered = 0;
        // An intercepted call can report a cancellation only by an error number.
        let in_full = |error| Cancelled::cause_of(&error).map_or(error, Into::into);
        let bytes = self.inner.fill_buf().map_err(in_full)?;
        *self.buffered = bytes.len();
        Ok(bytes)
    }

    fn consume(&mut self, amount: usize) {
        *self.buffered = self.buffered.saturating_sub(amount);
        self.inner.consume(amount);
    }
}
