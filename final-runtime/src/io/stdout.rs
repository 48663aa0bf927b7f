//! Standard output and standard error.
//!
//! Their mode is shared with the shell, so they cannot be made non-blocking. A write
//! goes to std's handle, on the compensator pool unless it is sure not to wait. So there
//! is one buffer, which keeps its order with `println!` and is flushed at exit. The lock
//! lets each stream hold one thread of the pool at most.

use std::fmt;
use std::io::{self, IoSlice, Write};
use std::marker::PhantomData;
use std::os::fd::AsFd;
use std::process::Stdio;

use crate::rt::io::{Loan, offload_with};
use crate::rt::{continuation, scheduler};
use crate::sync::RawReentrantLock;
use crate::sys::fd;
use crate::util::macros::{opaque_debug, shows_descriptor};

/// The most that std's line buffer may add to a write.
const LINE_BUFFER: usize = 1024;

/// It stays on its thread, as std's does.
struct Guard<'a>(&'a RawReentrantLock, PhantomData<*const ()>);

impl<'a> Guard<'a> {
    fn of(lock: &'a RawReentrantLock) -> Self {
        scheduler::spend_budget();
        lock.lock();
        Self(lock, PhantomData)
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

/// Makes a call that writes `len` bytes to `stream`.
fn write_to<S: AsFd + Send + 'static, B: Loan, R: Send + 'static>(
    mut stream: S,
    bytes: B,
    len: usize,
    write: impl FnOnce(&mut S, B::Lent<'_>) -> io::Result<R> + Send + 'static,
) -> io::Result<R> {
    scheduler::spend_budget();
    if !continuation::can_suspend() || fd::is_pipe_with_room(stream.as_fd(), len + LINE_BUFFER) {
        return bytes.lend(|bytes| write(&mut stream, bytes));
    }
    offload_with(bytes, move |bytes| write(&mut stream, bytes))
}

macro_rules! output_stream {
    ($function:ident, $handle:ident, $lock:ident, $number:expr, $words:literal) => {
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
        /// It keeps out other users of this crate's handle, but not std's macros.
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
            _guard: Guard<'a>,
        }

        opaque_debug!($handle, $lock<'_>);
        shows_descriptor!($handle, |_this| fd::standard_stream($number));
        shows_descriptor!($lock<'_>, |_this| fd::standard_stream($number));

        impl $handle {
            /// Waits for sole use of the stream. A thread that has it may take it again.
            pub fn lock(&self) -> $lock<'static> {
                static LOCK: RawReentrantLock = RawReentrantLock::new();
                $lock {
                    _guard: Guard::of(&LOCK),
                }
            }
        }

        impl From<$handle> for Stdio {
            fn from(_: $handle) -> Self {
                io::$function().into()
            }
        }

        impl Write for $lock<'_> {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                write_to(io::$function(), buf, buf.len(), |to, buf| to.write(buf))
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                let len = bufs.iter().map(|buf| buf.len()).sum();
                write_to(io::$function(), bufs, len, |to, bufs| {
                    to.write_vectored(bufs)
                })
            }

            fn write_all(&mut self, buf: &[u8]) -> io::Result<()> {
                write_to(io::$function(), buf, buf.len(), |to, buf| to.write_all(buf))
            }

            /// Formats first, to make one trip to the pool and not one for each piece.
            fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) -> io::Result<()> {
                self.write_all(fmt::format(arguments).as_bytes())
            }

            fn flush(&mut self) -> io::Result<()> {
                write_to(io::$function(), (), 0, |to, ()| to.flush())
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
    "standard output"
);
output_stream!(
    stderr,
    Stderr,
    StderrLock,
    libc::STDERR_FILENO,
    "standard error"
);
