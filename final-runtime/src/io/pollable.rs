//! [`Pollable`].

use std::fmt;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use crate::rt::io::forward::timeout_methods;
use crate::rt::io::{AnySource, Sealed, Source};
use crate::sys::fd::{self, Direction};

/// Any descriptor that a poller can watch, made to park: a terminal, a raw socket,
/// an `eventfd`, a device.
///
/// It puts the descriptor in non-blocking mode, and repeats each call until that does
/// not give [`WouldBlock`](ErrorKind::WouldBlock). It is [`Read`] and [`Write`] if `&T`
/// is. Wrap a bare descriptor in a [`std::fs::File`] to get both.
///
/// ```
/// use final_runtime::io::Pollable;
/// use std::os::unix::net::UnixDatagram;
///
/// let (near, far) = UnixDatagram::pair()?;
/// let near = Pollable::new(near)?;
/// final_runtime::spawn(move || far.send(b"ping"));
/// assert_eq!(near.read_with(|socket| socket.recv(&mut [0; 8]))?, 4);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Pollable<T: AsFd>(Source<T>);

impl<T: AsFd> Pollable<T> {
    /// Wraps `io`, whose calls will wait whichever mode it was in. It must keep the
    /// same descriptor for as long as it is wrapped.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) for a standard stream, because other
    /// processes share its mode. Use [`stdin`](super::stdin) and its like.
    pub fn new(io: T) -> io::Result<Self> {
        if fd::is_standard_stream(io.as_fd()) {
            let why =
                "a standard stream must stay in blocking mode; use io::stdin, stdout or stderr";
            return Err(io::Error::new(ErrorKind::InvalidInput, why));
        }
        let source = Source::from_user(io);
        fd::set_nonblocking(source.get().as_fd(), true)?;
        source.set_nonblocking(false)?;
        Ok(Self(source))
    }

    /// What it wraps. Calls made on that directly do not wait.
    pub fn get_ref(&self) -> &T {
        self.0.get()
    }

    /// What it wraps, in blocking mode.
    pub fn into_inner(self) -> T {
        self.0.hand_out()
    }

    /// Calls `read`, and again whenever the descriptor may have become readable, until
    /// it gives something other than [`WouldBlock`](ErrorKind::WouldBlock). It must give
    /// that only when the descriptor has.
    ///
    /// # Errors
    /// `read`'s own, or [`WouldBlock`](ErrorKind::WouldBlock) at the timeout. Also if the
    /// caller is [cancelled](crate::is_cancelled), or the descriptor cannot be watched.
    pub fn read_with<R>(&self, read: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0
            .retry(self.0.limits(Direction::Read), read, |_| false)
    }

    /// As [`read_with`](Self::read_with), for a call that needs room to write.
    ///
    /// # Errors
    /// As for [`read_with`](Self::read_with).
    pub fn write_with<R>(&self, write: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0
            .retry(self.0.limits(Direction::Write), write, |_| false)
    }

    timeout_methods!();
}

macro_rules! impl_io {
    ($($pollable:ty),*) => {$(
        impl<T: AsFd> Read for $pollable where for<'a> &'a T: Read {
            fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.read_with(|mut io| io.read(buf))
            }

            fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                self.read_with(|mut io| io.read_vectored(bufs))
            }
        }

        impl<T: AsFd> Write for $pollable where for<'a> &'a T: Write {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                self.write_with(|mut io| io.write(buf))
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                self.write_with(|mut io| io.write_vectored(bufs))
            }

            fn flush(&mut self) -> io::Result<()> {
                self.write_with(|mut io| io.flush())
            }
        }
    )*};
}

impl_io!(Pollable<T>, &Pollable<T>);

impl<T: AsFd> AsFd for Pollable<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd> AsRawFd for Pollable<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl<T: AsFd + fmt::Debug> fmt::Debug for Pollable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pollable").field(self.get_ref()).finish()
    }
}

impl<T: AsFd> Sealed for Pollable<T> {
    fn source(&self) -> AnySource<'_> {
        self.0.erase()
    }
}
