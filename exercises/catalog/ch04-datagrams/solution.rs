//! UDP that parks.

use std::io;
use std::net::{self, SocketAddr};

use ch04_poller::Pollable;
// FAULT
use ch04_poller::poller::Direction::{Readable, Writable};
//| // You will want `ch04_poller::poller::Direction`.
// END

/// A socket for datagrams.
pub struct UdpSocket(Pollable<net::UdpSocket>);

impl UdpSocket {
    /// Makes a socket that receives at `address`.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        // HOLE: make a std socket, and hand it to the poller
        let socket = net::UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        Pollable::new(socket).map(Self)
        // END
    }

    /// The address at which it receives.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().local_addr()
    }

    /// Sends one datagram.
    pub fn send_to(&self, bytes: &[u8], to: SocketAddr) -> io::Result<usize> {
        // HOLE: send, and park if there is no room
        self.0.retry(Writable, |socket| socket.send_to(bytes, to))
        // END
    }

    /// Parks until there is a datagram, and takes it.
    pub fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        // HOLE: receive
        self.0.retry(Readable, |socket| socket.recv_from(buffer))
        // END
    }

    /// Parks until there is a datagram, and copies it without taking it.
    pub fn peek_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        // HOLE: peek
        self.0.retry(Readable, |socket| socket.peek_from(buffer))
        // END
    }
}
