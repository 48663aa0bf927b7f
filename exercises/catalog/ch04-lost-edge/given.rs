//! What a `Reader` reads from.

use std::io;

use ch04_poller::readiness::Readiness;

/// A non-blocking socket, which the poller watches, edge-triggered.
pub trait Socket {
    /// The `read` system call.
    fn read(&self, buffer: &mut [u8]) -> io::Result<usize>;

    /// Where the poller counts the events that may have made it readable.
    fn readiness(&self) -> &Readiness;
}
