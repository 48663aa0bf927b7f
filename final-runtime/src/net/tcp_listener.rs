//! [`TcpListener`].

use std::io;
use std::iter::FusedIterator;
use std::net::{self, SocketAddr};
use std::os::fd::AsFd;
use std::sync::Arc;

use socket2::{Domain, Type};

use super::addr::{ToSocketAddrs, try_each};
use super::{TcpStream, impl_descriptor};
use crate::poller::{Patience, Source};
use crate::scheduler::Quantum;
use crate::sys::fd::{self, Direction};

/// A socket that accepts TCP connections, like [`std::net::TcpListener`].
///
/// Its queue of connections is as long as the OS allows.
///
/// ```
/// use final_runtime::net::{TcpListener, TcpStream};
///
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let client = TcpStream::connect(listener.local_addr()?)?;
/// let (_server, peer) = listener.accept()?;
/// assert_eq!(peer, client.local_addr()?);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct TcpListener(Arc<Source<net::TcpListener>>);

impl_descriptor!(TcpListener);

impl TcpListener {
    /// Listens on the first of the addresses that can be bound.
    pub fn bind<A: ToSocketAddrs>(addr: A) -> io::Result<Self> {
        try_each(addr, |address| {
            let socket = fd::nonblocking_socket(Domain::for_address(*address), Type::STREAM)?;
            socket.set_reuse_address(true)?;
            socket.bind(&(*address).into())?;
            // The OS cuts this down to its own limit.
            socket.listen(i32::MAX)?;
            Ok(Self(Arc::new(Source::new(socket.into()))))
        })
    }

    /// Waits for a connection, and returns it with the peer's address.
    pub fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let patience = Patience {
            quantum: Quantum::ACCEPT,
            ..self.0.patience(Direction::Read)
        };
        let accept = |listener: &net::TcpListener| fd::accept_nonblocking(listener.as_fd());
        let (socket, peer) = self.0.retry(patience, accept, |_| false)?;
        let peer = peer.as_socket().ok_or(io::ErrorKind::InvalidInput)?;
        Ok((TcpStream::from_nonblocking(socket.into()), peer))
    }

    /// The connections as they come. The iterator never ends.
    pub fn incoming(&self) -> Incoming<'_> {
        Incoming(self)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    /// Another handle to the same socket. The two share one descriptor.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(Arc::clone(&self.0)))
    }

    /// Makes `accept` return [`WouldBlock`](io::ErrorKind::WouldBlock) instead of
    /// waiting, on every clone. It then never switches threads.
    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.0.set_nonblocking(nonblocking);
        Ok(())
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

/// The iterator of [`TcpListener::incoming`].
///
/// ```
/// use final_runtime::net::{TcpListener, TcpStream};
///
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let _client = TcpStream::connect(listener.local_addr()?)?;
/// assert!(listener.incoming().next().unwrap().is_ok());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Incoming<'a>(&'a TcpListener);

impl Iterator for Incoming<'_> {
    type Item = io::Result<TcpStream>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.accept().map(|(stream, _)| stream))
    }
}

impl FusedIterator for Incoming<'_> {}
