//! The words for a descriptor that a thread waits on.

use std::os::fd::{BorrowedFd, RawFd};

use socket2::{SockAddr, SockRef};

/// Gives the number, and for a socket its peer, or else its own address.
pub(super) fn describe(number: u64) -> Option<String> {
    let number = RawFd::try_from(number).ok()?;
    // SAFETY: it is not -1, and it goes only to calls that change nothing. If it has been closed
    // since the thread was seen, they fail or describe another socket.
    let fd = unsafe { BorrowedFd::borrow_raw(number) };
    let socket = SockRef::from(&fd);
    Some(if let Some(peer) = socket.peer_addr().ok().and_then(text) {
        format!("fd {number} to {peer}")
    } else if let Some(own) = socket.local_addr().ok().and_then(text) {
        format!("fd {number} at {own}")
    } else {
        format!("fd {number}")
    })
}

fn text(address: SockAddr) -> Option<String> {
    let path = || {
        Some(
            address
                .as_pathname()?
                .to_string_lossy()
                .escape_debug()
                .to_string(),
        )
    };
    address.as_socket().map(|it| it.to_string()).or_else(path)
}
