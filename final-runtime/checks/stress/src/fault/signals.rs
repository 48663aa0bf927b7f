//! A storm of signals, at each of the process's own OS threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, ptr};

use crate::totals::TOTALS;

/// The handler interrupts system calls, and runs on whatever stack is in use.
pub(super) fn count_signals() {
    extern "C" fn count(_: libc::c_int) {
        TOTALS.faults.add(1);
    }
    // SAFETY: all zeroes is an action with no flags, and the handler only adds to an atomic.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = count as extern "C" fn(_) as libc::sighandler_t;
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut()), 0);
    }
}

pub(super) fn with_storm(lull: Duration, act: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                signal_own_threads();
                std::thread::sleep(lull);
            }
        });
        act();
        is_over.store(true, Relaxed);
    });
}

/// Linux would give a signal for the whole process to its first thread every time.
#[cfg(target_os = "linux")]
fn signal_own_threads() {
    for task in std::fs::read_dir("/proc/self/task").unwrap().flatten() {
        let id: libc::pid_t = task.file_name().to_string_lossy().parse().unwrap();
        // SAFETY: the call takes no pointer, and reaches only this process.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, libc::SIGUSR1) };
    }
}

#[cfg(not(target_os = "linux"))]
fn signal_own_threads() {
    // SAFETY: the call takes no pointer, and reaches only this process.
    unsafe { libc::kill(libc::getpid(), libc::SIGUSR1) };
}
