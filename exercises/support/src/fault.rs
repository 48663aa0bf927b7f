//! Tells a stack overflow from other memory faults.
//!
//! std recognises only the guard page of an OS thread's own stack. On any stack,
//! though, an overflow has one shape: the fault is next to the stack pointer,
//! and the memory just above it, the part of the stack in use, is readable. A
//! wild pointer fails the first test, and a wild stack pointer the second.

use std::ffi::{c_int, c_void};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::{mem, ptr};

use crate::{grader, record};

/// Rust touches every 4 KiB of a large frame, so it faults no further than this
/// from the stack pointer and from the end of the stack.
const REACH: usize = 4096 + 512;

static PROBE: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();

pub(crate) fn install() {
    PROBE.get_or_init(|| io::pipe().expect("a pipe can be made"));
    // SAFETY: all zeroes is a valid `sigaction`, with an empty mask.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = on_fault as *const () as usize;
    // std gives each of its threads the spare stack that SA_ONSTACK needs. The
    // handler is reset on entry, so the fault kills the process when it recurs.
    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler has the SA_SIGINFO signature, and calls only
        // `write`, which is async-signal-safe.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
}

extern "C" fn on_fault(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes an SA_SIGINFO handler a valid `siginfo_t` and
    // `ucontext_t`, and these two signals fill in the address.
    let (address, sp) = unsafe { ((*info).si_addr().addr(), stack_pointer(context.cast())) };
    if address.abs_diff(sp) <= REACH && is_readable(address.wrapping_add(REACH)) {
        grader::write_raw(&[record::OVERFLOW, 0]);
    }
}

fn is_readable(address: usize) -> bool {
    PROBE.get().is_some_and(|(_, pipe)| {
        // SAFETY: the kernel checks the address, and fails with EFAULT.
        unsafe { libc::write(pipe.as_raw_fd(), address as *const c_void, 1) == 1 }
    })
}

/// # Safety
///
/// `context` must be the one passed to a signal handler that is still running.
unsafe fn stack_pointer(context: *const libc::ucontext_t) -> usize {
    // SAFETY: the caller's promise covers the context and what it points to.
    unsafe {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        let sp = (*context).uc_mcontext.gregs[libc::REG_RSP as usize];
        #[cfg(all(target_os = "linux", target_arch = "aarch64"))]
        let sp = (*context).uc_mcontext.sp;
        #[cfg(all(target_os = "macos", target_arch = "x86_64"))]
        let sp = (*(*context).uc_mcontext).__ss.__rsp;
        #[cfg(all(target_os = "macos", target_arch = "aarch64"))]
        let sp = (*(*context).uc_mcontext).__ss.__sp;
        sp as usize
    }
}
