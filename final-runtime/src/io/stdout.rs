//! Standard output and standard error.
//!
//! Every write goes through std's handle, under std's lock. So there is one buffer, which keeps its
//! order with `println!` and is flushed at exit. Where std's write would hold a carrier, the thread
//! waits until the descriptor is ready, and writes no more at a time than a pipe then has room for.

use std::fmt;
use std::io::{self, IoSlice, Write};
use std::os::fd::AsFd;
use std::process::Stdio;

use super::is_intercepted;
use super::stream_gate::{Entered, StreamGate};
use crate::rt::io::streams::{count_or_error, total_len, with_rest, write_on};
use crate::rt::io::{wait_on, wait_until_ready, with_backoff};
use crate::rt::{continuation, scheduler};
use crate::sys::fd::{self, Direction};
use crate::sys::pipe;
use crate::time::virtual_clock;
use crate::util::macros::{opaque_debug, shows_descriptor};

/// The most that std's line buffer may add to a write to standard output.
const LINE_BUFFER: usize = 1024;

/// Whether std's own waits would hold a carrier that the caller could give up.
fn must_wait_itself() -> bool {
    continuation::can_suspend() && !is_intercepted()
}

/// Waits until `stream` takes a write of `len` bytes.
fn wait_for_room(stream: &impl AsFd, len: usize) -> io::Result<()> {
    let (fd, direction) = (stream.as_fd(), Direction::Write);
    // What a test prints must not change the order of its threads.
    let expect_room = || pipe::expect_room(fd, len);
    let has_room = || io::Result::Ok(fd::is_ready(fd, direction)? && expect_room().is_ok());
    if virtual_clock::is_on() || has_room()? || !fd::would_wait(fd, direction)? {
        return Ok(());
    }
    let wait = wait_on(fd, direction);
    wait_until_ready(fd, direction, &wait)?;
    with_backoff(&wait, expect_room)
}

/// Writes `bufs` in pieces. The stream's buffer may add `buffered` bytes to each.
fn write_in_pieces(
    stream: &mut (impl Write + AsFd),
    buffered: usize,
    bufs: &[IoSlice<'_>],
) -> io::Result<usize> {
    scheduler::spend_budget();
    let mut done = 0;
    let result = write_on(&mut done, total_len(bufs), |done| {
        with_rest(bufs, done, |rest| {
            let piece = fd::first_bytes(rest, fd::PIPE_BUF - buffered);
            wait_for_room(stream, total_len(&piece))?;
            stream.write_vectored(&piece)
        })
    });
    count_or_error(done, result)
}

macro_rules! output_stream {
    ($function:ident, $handle:ident, $lock:ident, $number:expr, $buffered:expr, $words:literal) => {
        #[doc = concat!("A handle to ", $words, ", like [`std::io::", stringify!($function), "`].")]
        #[must_use]
        pub fn $function() -> $handle {
            $handle(())
        }

        #[doc = concat!("A handle to ", $words, ". Each call writes its bytes in one piece.")]
        ///
        /// ```
        /// use final_runtime::io::{self, Write};
        ///
        #[doc = concat!("writeln!(io::", stringify!($function), "(), \"{} done\", 3)?;")]
        /// # Ok::<(), io::Error>(())
        /// ```
        pub struct $handle(());

        #[doc = concat!("Sole use of ", $words, ". It may be held across a park.")]
        ///
        /// It holds std's lock, so it keeps out std's macros too.
        ///
        /// ```
        /// use final_runtime::io::{self, Write};
        ///
        #[doc = concat!("let mut out = io::", stringify!($function), "().lock();")]
        /// write!(out, "one ")?;
        /// final_runtime::yield_now();
        /// writeln!(out, "line")?;
        /// # Ok::<(), io::Error>(())
        /// ```
        #[must_use = "if unused the stream will immediately unlock"]
        pub struct $lock<'a> {
            _entered: Option<Entered<'a>>,
            inner: io::$lock<'a>,
        }

        opaque_debug!($handle, $lock<'_>);
        shows_descriptor!($handle, |_this| fd::standard_stream($number));
        shows_descriptor!($lock<'_>, |_this| fd::standard_stream($number));

        impl $handle {
            /// Waits for sole use of the stream. A thread that has it may take it again.
            pub fn lock(&self) -> $lock<'static> {
                static GATE: StreamGate = StreamGate::new();
                let lock = || io::$function().lock();
                // With interception, the gate need not know of a holder that does not wait there.
                let parks = must_wait_itself();
                let entered = (parks || cfg!(not(intercept))).then(|| GATE.enter(parks, lock));
                let (_entered, inner) = match entered {
                    Some((entered, inner)) => (Some(entered), inner),
                    None => (None, lock()),
                };
                $lock { _entered, inner }
            }
        }

        impl From<$handle> for Stdio {
            fn from(_: $handle) -> Self {
                io::$function().into()
            }
        }

        impl Write for $lock<'_> {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                match must_wait_itself() {
                    true => self.write_vectored(&[IoSlice::new(buf)]),
                    false => self.inner.write(buf),
                }
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                match must_wait_itself() {
                    true => write_in_pieces(&mut self.inner, $buffered, bufs),
                    false => self.inner.write_vectored(bufs),
                }
            }

            /// Formats first, so that a line goes out in one system call.
            fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) -> io::Result<()> {
                self.write_all(fmt::format(arguments).as_bytes())
            }

            fn flush(&mut self) -> io::Result<()> {
                if $number == libc::STDOUT_FILENO && must_wait_itself() {
                    wait_for_room(self, 1)?;
                }
                self.inner.flush()
            }
        }

        write_under_lock!($handle, &$handle);
    };
}

macro_rules! write_under_lock {
    ($($handle:ty),*) => {$(
        impl Write for $handle {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                self.lock().write(buf)
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                self.lock().write_vectored(bufs)
            }

            fn write_all(&mut self, buf: &[u8]) -> io::Result<()> {
                self.lock().write_all(buf)
            }

            fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) -> io::Result<()> {
                self.lock().write_fmt(arguments)
            }

            fn flush(&mut self) -> io::Result<()> {
                self.lock().flush()
            }
        }
    )*};
}

output_stream!(
    stdout,
    Stdout,
    StdoutLock,
    libc::STDOUT_FILENO,
    LINE_BUFFER,
    "standard output"
);
output_stream!(
    stderr,
    Stderr,
    StderrLock,
    libc::STDERR_FILENO,
    0,
    "standard error"
);
