//! Every call to the operating system that std, mio and socket2 do not make
//! for us.

#[cfg_attr(not(target_os = "linux"), path = "uncached.rs")]
pub(crate) mod cached;
pub(crate) mod child;
pub(crate) mod fd;
pub(crate) mod memory;
pub(crate) mod os_thread;
mod prefetch;
pub(crate) mod registers;
pub(crate) mod signal;
mod signal_stack;
mod stderr;

use std::io;

pub(crate) use prefetch::prefetch;
pub(crate) use signal_stack::SignalStack;
pub(crate) use stderr::{RawStderr, print_error};

/// Not inlined, so that no caller keeps the address of `errno` over a switch.
#[inline(never)]
fn last_error() -> io::Error {
    io::Error::last_os_error()
}

/// Turns the C convention of "-1, see errno" into a `Result`.
fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    match status {
        -1 => Err(last_error()),
        value => Ok(value),
    }
}
