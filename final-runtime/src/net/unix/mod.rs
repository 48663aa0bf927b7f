//! Unix sockets that park, as in [`std::os::unix::net`].
//!
//! Binding creates a file, so it runs on the compensator pool.
//!
//! # Errors
//! As in the [parent module](crate::net#errors).

mod datagram;
mod listener;
mod stream;

pub use std::os::unix::net::SocketAddr;

pub use datagram::UnixDatagram;
pub use listener::{Incoming, UnixListener};
pub use stream::UnixStream;
