//! [`UnixStream`].

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::time::Duration;

use socket2::{Domain, SockAddr, Type};

use crate::rt::io::forward::{
    forward, reads, socket_methods, stands_in_for, timeout_methods, writes,
};
use crate::rt::io::{Source, with_backoff};
use crate::rt::park::{self, Wait};
use crate::rt::task::BlockerKind;
use crate::sys::fd::{self, Direction};

/// A connection within one host, like [`std::os::unix::net::UnixStream`].
///
/// ```
/// use final_runtime::net::unix::UnixStream;
/// use std::io::{self, Write};
///
/// let (mut near, far) = UnixStream::pair()?;
/// final_runtime::spawn(move || near.write_all(b"hello"));
/// assert_eq!(io::read_to_string(far)?, "hello");
/// # Ok::<(), io::Error>(())
/// ```
pub struct UnixStream(pub(super) Source<net::UnixStream>);

stands_in_for!(UnixStream, net::UnixStream);
reads!(read: UnixStream, &UnixStream);
writes!(write: UnixStream, &UnixStream);

impl UnixStream {
    /// Connects to the listener at `path`.
    pub fn connect<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::connect_addr(&SocketAddr::from_pathname(path)?)
    }

    /// Connects to the listener at `socket_addr`.
    pub fn connect_addr(socket_addr: &SocketAddr) -> io::Result<Self> {
        park::begin_cancellable_call()?;
        let address = raw_address(socket_addr)?;
        let socket = fd::nonblocking_socket(Domain::UNIX, Type::STREAM)?;
        // There is no handshake to wait for, only room in the listener's queue.
        let wait = Wait::on(BlockerKind::Connect).cancellable();
        with_backoff(&wait, || socket.connect(&address))?;
        Ok(Self(Source::new(socket.into())))
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (near, far) = net::UnixStream::pair()?;
        Ok((Self(Source::unblock(near)?), Self(Source::unblock(far)?)))
    }

    socket_methods!();
    timeout_methods!();

    forward! {
        /// The address of this end.
        fn local_addr(&self) -> SocketAddr;
        /// The address of the other end.
        fn peer_addr(&self) -> SocketAddr;
        /// Closes one direction or both. Threads that wait in that direction return.
        fn shutdown(&self, how: Shutdown) -> ();
    }
}

fn raw_address(address: &SocketAddr) -> io::Result<SockAddr> {
    #[cfg(target_os = "linux")]
    if let Some(name) = std::os::linux::net::SocketAddrExt::as_abstract_name(address) {
        use std::os::unix::ffi::OsStringExt;
        return SockAddr::unix(std::ffi::OsString::from_vec([b"\0", name].concat()));
    }
    SockAddr::unix(address.as_pathname().unwrap_or(Path::new("")))
}
