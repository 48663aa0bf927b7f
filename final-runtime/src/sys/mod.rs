//! Every call to the operating system that std, mio and socket2 do not make
//! for us.
//!
//! The calls go through rustix where it has them. On Linux it enters the kernel directly,
//! so a function that replaces libc's `poll`, `read` or `write` is not called from here.
//! On macOS rustix calls libc.

#[cfg_attr(not(target_os = "linux"), path = "uncached.rs")]
pub(crate) mod cached;
pub(crate) mod child;
#[cfg(intercept)]
mod doorbell;
pub(crate) mod fd;
#[cfg(all(intercept, target_arch = "x86_64"))]
pub(crate) mod futex;
#[cfg(intercept)]
pub(crate) mod handlers;
pub(crate) mod interrupt;
pub(crate) mod memory;
pub(crate) mod os_thread;
pub(crate) mod per_process;
pub(crate) mod pipe;
#[cfg(target_os = "linux")]
mod probe;
pub(crate) mod registers;
pub(crate) mod signal;
mod signal_stack;
pub(crate) mod socket;
mod spawn;
mod stderr;
#[cfg(tls_blocks)]
pub(crate) mod thread_pointer;

use std::io;

#[cfg(intercept)]
pub(crate) use doorbell::Doorbell;
pub(crate) use signal_stack::SignalStack;
pub(crate) use spawn::{Epilogue, spawn_named, spawn_with_epilogue};
pub(crate) use stderr::{RawStderr, print_error};

/// Turns the C convention of "-1, see errno" into a `Result`.
fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    match status {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
