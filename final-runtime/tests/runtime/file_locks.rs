//! A file's lock, under signals.

use std::os::unix::thread::JoinHandleExt;

use crate::harness::*;
use crate::kind::vt;

#[test]
fn a_signal_does_not_end_an_os_threads_wait_for_a_files_lock() {
    extern "C" fn ignore(_: libc::c_int) {}

    in_process(&[], || {
        // SAFETY: all zeroes is an action without `SA_RESTART`, and the handler does nothing.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = ignore as extern "C" fn(_) as libc::sighandler_t;
            libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut());
        }
        let path = tempfile::NamedTempFile::new().unwrap();
        let [holder, file] = [(); 2].map(|()| vt::fs::File::open(&path).unwrap());
        holder.lock().unwrap();
        let waiter = std::thread::spawn(move || file.lock());
        for _ in 0..20 {
            std::thread::sleep(MOMENT);
            // SAFETY: the thread has not been joined, so its handle is valid.
            unsafe { libc::pthread_kill(waiter.as_pthread_t(), libc::SIGUSR1) };
        }
        drop(holder);
        waiter.join().unwrap().unwrap();
    })
    .succeeded();
}
