//! A descriptor that becomes readable when a child process exits.
//!
//! The child must not have been reaped, or its id could be another's by now.

use std::io;
use std::os::fd::OwnedFd;

#[cfg(target_os = "linux")]
pub(crate) fn exit_notice(child: u32) -> io::Result<OwnedFd> {
    use rustix::io::Errno;
    use rustix::process::{Pid, PidfdFlags, pidfd_open};

    let child = child.try_into().ok().and_then(Pid::from_raw);
    Ok(pidfd_open(child.ok_or(Errno::INVAL)?, PidfdFlags::empty())?)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn exit_notice(child: u32) -> io::Result<OwnedFd> {
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::ptr;

    use super::check;

    // SAFETY: the call takes no pointer, and nothing else owns the new descriptor.
    let queue = unsafe { OwnedFd::from_raw_fd(check(libc::kqueue())?) };
    let change = libc::kevent {
        ident: child as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: there is one change to read, as the count says, and no event is asked for.
    check(unsafe {
        libc::kevent(
            queue.as_raw_fd(),
            &change,
            1,
            ptr::null_mut(),
            0,
            ptr::null(),
        )
    })?;
    Ok(queue)
}
