//! `recv`, which std calls to read from a socket.
//!
//! Limits: a read with a timeout or with unusual flags blocks its carrier, and so do all
//! other socket calls. Each wait registers a copy of the descriptor afresh.

// ANCHOR: imports
use std::ffi::{c_int, c_void};
use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;

use socket2::SockRef;

use crate::Pollable;
use crate::interpose::{Symbol, fail, is_intercepted, keeping_permit};
use crate::poller::Direction;
// ANCHOR_END: imports

// ANCHOR: recv
#[unsafe(no_mangle)]
unsafe extern "C" fn recv(
    fd: c_int,
    data: *mut c_void,
    size: usize,
    flags: c_int,
) -> isize {
    type Recv = unsafe extern "C" fn(c_int, *mut c_void, usize, c_int) -> isize;
    // SAFETY: that is its type.
    static SYMBOL: Symbol<Recv> = unsafe { Symbol::new(c"recv") };
    // SAFETY: the arguments are the caller's.
    let real = |flags| unsafe { SYMBOL.real()(fd, data, size, flags) };

    if !is_intercepted() || flags & !libc::MSG_PEEK != 0 {
        return real(flags);
    }
    let attempt = || match real(flags | libc::MSG_DONTWAIT) {
        -1 => Err(io::Error::last_os_error()),
        count => Ok(count),
    };
    let result = match attempt() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            // SAFETY: the attempt has shown that it is open, and the caller keeps it so.
            let socket = unsafe { BorrowedFd::borrow_raw(fd) };
            if !waits_for_ever(socket) {
                return real(flags);
            }
            retry(socket, Direction::Readable, attempt)
        }
        result => result,
    };
    result.unwrap_or_else(|error| fail(error.raw_os_error().unwrap_or(libc::EIO)))
}
// ANCHOR_END: recv

// ANCHOR: retry
/// Whether the socket's owner has left it in blocking mode, with no timeout for reads.
fn waits_for_ever(socket: BorrowedFd<'_>) -> bool {
    let socket = SockRef::from(&socket);
    matches!((socket.nonblocking(), socket.read_timeout()), (Ok(false), Ok(None)))
}

/// Chapter 4's `retry`, for a descriptor that is somebody else's.
pub fn retry<R>(
    socket: BorrowedFd<'_>,
    direction: Direction,
    mut attempt: impl FnMut() -> io::Result<R>,
) -> io::Result<R> {
    keeping_permit(|| {
        Pollable::new(socket.try_clone_to_owned()?)?.retry(direction, |_| attempt())
    })
}
// ANCHOR_END: retry
