//! Waiting for child processes. Each attempt has `WNOHANG`. No cancellation ends such a wait,
//! since that would leave the child unreaped.

use std::ffi::c_int;
use std::os::fd::AsFd;
use std::{io, mem};

use libc::{WCONTINUED, WNOHANG, WSTOPPED, id_t, idtype_t, pid_t, rusage, siginfo_t};

use super::{can_park, check, interpose, to_status};
use crate::rt::io::{Watched, with_backoff};
use crate::rt::park::Wait;
use crate::rt::task::{Blocker, BlockerKind};
use crate::sys::child::exit_notice;
use crate::sys::fd::{self, Direction};

/// `child` is the one process that the call is for, if there is one. `attempt` gives zero while
/// there is nothing to report.
fn wait_for(child: Option<u32>, options: c_int, attempt: impl Fn() -> pid_t) -> io::Result<pid_t> {
    let attempt = || match check(attempt())? {
        0 => Err(fd::would_block()),
        pid => Ok(pid),
    };
    let wait = Wait::on(Blocker::new(BlockerKind::Child, child.unwrap_or(0).into()));
    match attempt() {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
        result => return result,
    }
    // A pidfd tells only of the exit of one process. Anything else is asked for again and again.
    let only_exit = child.filter(|_| options & (WSTOPPED | WCONTINUED) == 0);
    if let Some(notice) = only_exit.and_then(|child| exit_notice(child).ok()) {
        drop(Watched::new(notice.as_fd()).take_turn(Direction::Read, &wait)?);
    }
    with_backoff(&wait, attempt)
}

fn wait_with(pid: pid_t, options: c_int, call: impl Fn(c_int) -> pid_t) -> pid_t {
    if options & WNOHANG != 0 || !can_park() {
        return call(options);
    }
    let child = u32::try_from(pid).ok().filter(|&pid| pid > 0);
    to_status(|| wait_for(child, options, || call(options | WNOHANG)))
}

interpose! {
    fn waitpid(real, pid: pid_t, status: *mut c_int, options: c_int) -> pid_t {
        // SAFETY: the arguments are the caller's.
        wait_with(pid, options, |options| unsafe { real(pid, status, options) })
    }

    fn wait4(real, pid: pid_t, status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t {
        // SAFETY: the arguments are the caller's.
        wait_with(pid, options, |options| unsafe { real(pid, status, options, usage) })
    }

    fn wait3(real, status: *mut c_int, options: c_int, usage: *mut rusage) -> pid_t {
        // SAFETY: the arguments are the caller's.
        wait_with(-1, options, |options| unsafe { real(status, options, usage) })
    }

    fn wait(_, status: *mut c_int) -> pid_t {
        // SAFETY: the argument is the caller's.
        unsafe { libc::waitpid(-1, status, 0) }
    }

    fn waitid(real, kind: idtype_t, id: id_t, info: *mut siginfo_t, options: c_int) -> c_int {
        // SAFETY: the arguments are the caller's, or a live local in place of a null `info`. After a
        // success, that has the id of a process or zero.
        unsafe {
            if options & WNOHANG != 0 || !can_park() {
                return real(kind, id, info, options);
            }
            let mut own = mem::zeroed();
            let info = if info.is_null() { &raw mut own } else { info };
            let attempt = || match real(kind, id, info, options | WNOHANG) {
                0 => (*info).si_pid(),
                failure => failure,
            };
            to_status(|| wait_for((kind == libc::P_PID).then_some(id), options, attempt).map(|_| 0))
        }
    }
}
