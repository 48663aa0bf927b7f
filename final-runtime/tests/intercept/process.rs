//! Signal handlers, forked children and the standard streams. Each test has its own process.

use std::ffi::c_int;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{io, thread};

use final_runtime as vt;

use crate::calls::{Form, Kind, Poller, read_exactly};
use crate::harness::{MOMENT, in_process, noise, ordinary_only, parks, quiet, redirect, run_with};
use crate::locks::{set_and_wake, wait_while_zero};

fn alone(test: fn()) {
    ordinary_only!();
    in_process(&[], move || run_with(quiet(1), test)).succeeded();
}

type Install = unsafe extern "C" fn(c_int, libc::sighandler_t) -> libc::sighandler_t;

unsafe extern "C" {
    fn sigset(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t;
    fn __sysv_signal(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t;
}

/// Each call that installs a handler, and whether that handler stays after it has run.
const INSTALLS: [(Install, bool); 3] =
    [(libc::signal, true), (sigset, true), (__sysv_signal, false)];

/// Runs `handler` on top of the caller.
fn raise(install: Install, handler: extern "C" fn(c_int)) {
    // SAFETY: the handler has the right type, and nothing else in this process uses the signal.
    unsafe {
        install(libc::SIGUSR1, handler as libc::sighandler_t);
        assert_eq!(libc::raise(libc::SIGUSR1), 0);
    }
}

#[test]
fn a_signal_handler_that_sleeps_keeps_the_carrier() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn handler(_: c_int) {
        thread::sleep(MOMENT);
        thread::yield_now();
        CALLS.fetch_add(1, SeqCst);
    }
    alone(|| {
        for ((install, _), calls) in INSTALLS.into_iter().zip(1..) {
            let neighbour = vt::spawn(|| CALLS.load(SeqCst));
            raise(install, handler);
            assert_eq!(neighbour.join().unwrap(), calls);
        }
    });
}

#[test]
fn each_call_that_installs_a_handler_gives_back_the_programs_own() {
    extern "C" fn handler(_: c_int) {}
    const SIG_HOLD: libc::sighandler_t = 2;
    // SAFETY: the handler has the right type, and nothing else in this process uses the signal.
    alone(|| unsafe {
        let (signal, handler) = (libc::SIGUSR1, handler as extern "C" fn(_));
        let address = handler as libc::sighandler_t;
        for (install, stays) in INSTALLS {
            assert_eq!(install(signal, address), libc::SIG_DFL);
            assert_eq!(install(signal, libc::SIG_IGN), address);
            raise(install, handler);
            let left = if stays { address } else { libc::SIG_DFL };
            assert_eq!(install(signal, libc::SIG_DFL), left);
            assert_eq!(install(libc::SIGKILL, address), libc::SIG_ERR);
        }
        sigset(signal, address);
        assert_eq!(sigset(signal, SIG_HOLD), address);
        assert_eq!(sigset(signal, address), SIG_HOLD);
    });
}

#[test]
fn a_signal_handlers_futex_wake_reaches_a_parked_thread() {
    static WORD: AtomicU32 = AtomicU32::new(0);
    extern "C" fn handler(_: c_int) {
        set_and_wake(&WORD);
    }
    alone(|| parks(|| wait_while_zero(&WORD), || raise(libc::signal, handler)));
}

/// The child also closes its copy of a descriptor on which the parent is waiting.
#[test]
fn a_forked_child_waits_in_the_kernel_and_leaves_the_parents_waits_alone() {
    static TURNS: AtomicU32 = AtomicU32::new(0);
    alone(|| {
        let ((reader, writer), (idle, _idle_writer)) = (Kind::Pipe.pair(), Kind::Pipe.pair());
        let number = std::os::fd::AsRawFd::as_raw_fd(&reader);
        let in_child = move || {
            // The folder has a link for each OS thread.
            let os_threads = || rustix::fs::stat(c"/proc/self/task").map(|it| it.st_nlink);
            let before = (TURNS.load(SeqCst), os_threads());
            thread::sleep(MOMENT);
            thread::yield_now();
            thread::park_timeout(MOMENT);
            let timed_out = Poller::Poll.wait(&idle, 1) == Ok((0, 0));
            // SAFETY: the child never uses the descriptor again.
            let is_closed = unsafe { libc::close(number) } == 0;
            let is_alone = before.1.is_ok() && (TURNS.load(SeqCst), os_threads()) == before;
            let is_right = timed_out && is_closed && is_alone;
            is_right.then_some(()).ok_or(io::ErrorKind::Other.into())
        };
        parks(
            || assert_eq!(read_exactly(&reader, 1), b"x"),
            || {
                let neighbour = vt::spawn(|| {
                    while vt::checkpoint().is_ok() {
                        TURNS.fetch_add(1, SeqCst);
                        vt::sleep(Duration::from_millis(1));
                    }
                });
                // SAFETY: the closure takes no lock that another thread may have held.
                let status = unsafe { Command::new("true").pre_exec(in_child).status() };
                neighbour.thread().cancel();
                Form::Plain.write(&writer, b"x").unwrap();
                assert!(status.unwrap().success());
            },
        );
    });
}

#[test]
fn no_deadline_ends_a_write_to_standard_output() {
    alone(|| {
        let ((reader, writer), bytes) = (Kind::Pipe.pair(), noise(1 << 20));
        redirect(1, writer);
        let write = || vt::timeout(Duration::ZERO, || Form::Plain.write(&1, &bytes));
        parks(
            || assert_eq!(write(), Ok(bytes.len())),
            || read_exactly(&reader, bytes.len()),
        );
    });
}

/// `pre_exec` makes std fork, and the child is slow, so std's read has to wait for it.
#[test]
fn a_cancelled_thread_can_start_a_child_with_fork() {
    alone(|| {
        let mut command = Command::new("true");
        // SAFETY: the closure takes no lock.
        unsafe {
            command.pre_exec(|| {
                thread::sleep(MOMENT * 4);
                Ok(())
            })
        };
        let (reader, _writer) = Kind::Pipe.pair();
        vt::timeout(Duration::ZERO, || {
            assert!(command.status().unwrap().success());
            assert_eq!(Form::Plain.read(&reader, 1), Err(libc::ETIME));
        });
    });
}
