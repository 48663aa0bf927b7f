//! Whether a socket is still its maker's alone, so that nobody else can see its mode.
//!
//! That holds from `socket` until the thread does something that may hand the socket on. It
//! duplicates a descriptor or sends one, forks, starts a thread, wakes one, or leaves its carrier.
//! std's `connect` does none of those between its two calls. A hand-over through memory alone, to a
//! thread that is running, cannot be seen.

use std::ffi::c_int;

use crate::rt::scheduler::{Mount, settled_mount};
use crate::rt::task::{self, ThreadId};
use crate::rt::tls::carrier_local;

#[derive(Clone, Copy, PartialEq)]
struct NewSocket {
    fd: c_int,
    mount: Mount,
    /// It changes when the maker spawns a virtual thread.
    latest_thread: u64,
    wakes: u32,
}

impl NewSocket {
    fn now(fd: c_int) -> Option<Self> {
        Some(Self {
            fd,
            mount: settled_mount()?,
            latest_thread: ThreadId::latest(),
            wakes: task::wakes(),
        })
    }
}

carrier_local! {
    static NEWEST: Option<NewSocket> = None;
}

/// The caller has just made the socket `fd`.
pub(super) fn note_made(fd: c_int) {
    NEWEST.set(NewSocket::now(fd));
}

/// The caller may be handing its socket on. This is safe to call in a signal handler.
#[inline]
pub(super) fn note_sharing() {
    NEWEST.set(None);
}

pub(super) fn is_callers_alone(fd: c_int) -> bool {
    NEWEST
        .get()
        .is_some_and(|made| Some(made) == NewSocket::now(fd))
}
