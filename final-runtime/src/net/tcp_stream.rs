//! [`TcpStream`].

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::net::{self, Shutdown, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, Type};

use super::addr::{ToSocketAddrs, try_each};
use super::impl_descriptor;
use crate::poller::{Patience, Source, zero_timeout};
use crate::sys::fd::{self, Direction};

/// A TCP connection, like [`std::net::TcpStream`].
///
/// ```
/// use final_runtime::net::{TcpListener, TcpStream};
/// use std::io::{ErrorKind, Read};
/// use std::time::Duration;
///
/// let silent = TcpListener::bind("127.0.0.1:0")?;
/// let mut stream = TcpStream::connect(silent.local_addr()?)?;
/// stream.set_read_timeout(Some(Duration::from_millis(5)))?;
/// assert_eq!(stream.read(&mut [0; 16]).unwrap_err().kind(), ErrorKind::WouldBlock);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TcpStream(Arc<Source<net::TcpStream>>);

impl_descriptor!(TcpStream);

impl TcpStream {
    pub(super) fn from_nonblocking(stream: net::TcpStream) -> Self {
        Self(Arc::new(Source::new(stream)))
    }

    /// Connects to the first of the addresses that accepts.
    pub fn connect<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(addr, |address| Self::connect_within(address, None))
    }

    /// Connects, or gives [`TimedOut`](ErrorKind::TimedOut) after `timeout`, which
    /// must not be zero.
    pub fn connect_timeout(addr: &SocketAddr, timeout: Duration) -> io::Result<Self> {
        match timeout {
            Duration::ZERO => Err(zero_timeout()),
            _ => Self::connect_within(addr, Some(timeout)),
        }
    }

    fn connect_within(address: &SocketAddr, timeout: Option<Duration>) -> io::Result<Self> {
        let socket = fd::nonblocking_socket(Domain::for_address(*address), Type::STREAM)?;
        match socket.connect(&(*address).into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
            _ => {}
        }
        let stream = Self::from_nonblocking(socket.into());
        let patience = Patience {
            timeout,
            ..stream.0.patience(Direction::Write)
        };
        match stream.0.retry(patience, handshake_outcome, |()| false) {
            Ok(()) => Ok(stream),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(io::Error::new(ErrorKind::TimedOut, "connection timed out"))
            }
            Err(error) => Err(error),
        }
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().peer_addr()
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    /// Closes one direction or both. Threads that wait in that direction return.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.get().shutdown(how)
    }

    /// Another handle to the same connection. The two share one descriptor, and their
    /// timeouts and blocking mode.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(Arc::clone(&self.0)))
    }

    /// Makes a read give [`WouldBlock`](ErrorKind::WouldBlock) when it has waited for
    /// `timeout`, which must not be zero. The connection stays usable.
    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_timeout(Direction::Read, timeout)
    }

    /// As [`set_read_timeout`](Self::set_read_timeout), for writes.
    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_timeout(Direction::Write, timeout)
    }

    /// The timeout of reads.
    pub fn read_timeout(&self) -> io::Result<Option<Duration>> {
        Ok(self.0.timeout(Direction::Read))
    }

    /// The timeout of writes.
    pub fn write_timeout(&self) -> io::Result<Option<Duration>> {
        Ok(self.0.timeout(Direction::Write))
    }

    /// Like a read, but leaves the bytes to be read again.
    pub fn peek(&self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.call(Direction::Read, |stream| stream.peek(buf))
    }

    /// Makes reads and writes return [`WouldBlock`](ErrorKind::WouldBlock) instead of
    /// waiting, on every clone. They then never switch threads.
    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.0.set_nonblocking(nonblocking);
        Ok(())
    }

    /// Sets `TCP_NODELAY`, which sends small writes without waiting to merge them.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.get().set_nodelay(nodelay)
    }

    /// The value of `TCP_NODELAY`.
    pub fn nodelay(&self) -> io::Result<bool> {
        self.0.get().nodelay()
    }

    /// Sets `IP_TTL`.
    pub fn set_ttl(&self, ttl: u32) -> io::Result<()> {
        self.0.get().set_ttl(ttl)
    }

    /// The value of `IP_TTL`.
    pub fn ttl(&self) -> io::Result<u32> {
        self.0.get().ttl()
    }

    /// Takes the socket's pending error, `SO_ERROR`.
    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        self.0.get().take_error()
    }
}

/// A wake-up proves nothing about a connection. Only having a peer does.
fn handshake_outcome(stream: &net::TcpStream) -> io::Result<()> {
    match stream.peer_addr() {
        Ok(_) => Ok(()),
        Err(_) => Err(stream.take_error()?.unwrap_or(ErrorKind::WouldBlock.into())),
    }
}

impl Read for &TcpStream {
    #[inline]
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.read_stream(buf.len(), |mut stream| stream.read(buf))
    }

    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        // The OS fills only so many buffers, so a short read shows nothing here.
        self.0
            .call(Direction::Read, |mut stream| stream.read_vectored(bufs))
    }
}

impl Write for &TcpStream {
    #[inline]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.0
            .call(Direction::Write, |mut stream| stream.write(buf))
    }

    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0
            .call(Direction::Write, |mut stream| stream.write_vectored(bufs))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for TcpStream {
    #[inline]
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buf)
    }

    fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        (&*self).read_vectored(bufs)
    }
}

impl Write for TcpStream {
    #[inline]
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        (&*self).write(buf)
    }

    fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
        (&*self).write_vectored(bufs)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
