//! Name look-ups. The C library's `getaddrinfo` blocks, and has no descriptor to poll.

// ANCHOR: imports
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::blocking;
// ANCHOR_END: imports

// ANCHOR: lookup
/// Finds the addresses of `host`, on the compensator pool.
pub fn lookup(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let name = (host.to_owned(), port);
    blocking(move || Ok(name.to_socket_addrs()?.collect()))
}
// ANCHOR_END: lookup
