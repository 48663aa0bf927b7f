//! Virtual time for std and C libraries, under [`test::run`](crate::test::run).
//!
//! A thread of a run reads the run's clock through `clock_gettime`. The runtime's own readings stay
//! real, because it makes them on the carrier or in a critical section.
//!
//! The kernel must not be given a deadline from that clock. So a thread that cannot park does not
//! sleep in the kernel either: its wait moves the clock.

use std::ffi::c_int;
use std::mem;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{
    CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_REALTIME, CLOCK_REALTIME_COARSE, clockid_t,
    sockaddr, socklen_t, timespec,
};
use rustix::thread::futex;

use super::{can_park, interpose};
use crate::rt::{continuation, task, tls};
use crate::time::virtual_clock;
use crate::util::critical;

/// How long a test that runs alongside may hold a `static` lock, in real time.
const PATIENCE: futex::Timespec = futex::Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

/// The same, for a thread that panics. std's panic hook holds a lock while it reads the program's
/// symbols for a backtrace, which can take seconds.
const PATIENCE_IN_PANIC: futex::Timespec = futex::Timespec {
    tv_sec: 20,
    tv_nsec: 0,
};

/// Whether libc's clocks and sleeps are virtual for the caller. A bound thread waits in the
/// kernel, so it needs the real ones.
#[inline]
fn is_virtual() -> bool {
    virtual_clock::is_on()
        && !critical::is_inside()
        && !tls::is_on_carrier()
        && task::with_current(|_| ()).is_some()
        && !task::is_bound()
}

/// Tells the caller's run, if it has one, of a call on `fd`. Returns whether that call may park.
/// What a test prints must not change the order of its threads.
#[inline]
pub(super) fn admits(fd: c_int) -> bool {
    !virtual_clock::is_on() || {
        let is_printing = matches!(fd, libc::STDOUT_FILENO | libc::STDERR_FILENO);
        if !is_printing {
            virtual_clock::note_use(fd);
        }
        !is_printing
    }
}

/// Makes one of the runtime's waits. A compact thread is pinned for it, since std's callers do not
/// expect their stacks to move.
#[inline]
pub(super) fn pinned_unless_it_can_park<R>(wait: impl FnOnce() -> R) -> R {
    if can_park() {
        wait()
    } else {
        continuation::pin(wait)
    }
}

/// Whether the caller makes a wait in the runtime, and not in the kernel.
#[inline]
pub(super) fn can_wait(is_timed: bool) -> bool {
    can_park() || is_timed && is_virtual()
}

/// Makes a futex wait by calling `wait` with its timeout. Gives `None` if it has ended without that.
#[inline]
pub(super) fn wait_on_futex<R>(
    word: &AtomicU32,
    value: u32,
    timeout: Option<Duration>,
    wait: impl FnOnce(Option<Duration>) -> R,
) -> Option<R> {
    if !virtual_clock::is_on() {
        return Some(wait(timeout));
    }
    if timeout.is_none() && wait_if_static(word, value) {
        return None;
    }
    // std's `wait_timeout_while` waits again and again until more than its time has passed. So a
    // wait must always move the clock.
    let timeout = timeout.map(|timeout| timeout.max(Duration::from_nanos(1)));
    Some(pinned_unless_it_can_park(|| wait(timeout)))
}

/// Tests that run side by side share the locks in `static`s, such as that of standard output. So a
/// wait for one first holds the carrier for a short time, which the run does not notice. Returns
/// whether that has ended the wait.
#[cold]
fn wait_if_static(word: &AtomicU32, value: u32) -> bool {
    let address = word.as_ptr().addr();
    // SAFETY: zero is a value of every field, and the call only compares the address.
    let is_static = || unsafe { libc::dladdr(word.as_ptr().cast(), &mut mem::zeroed()) } != 0;
    let _critical = critical::Critical::enter();
    if virtual_clock::is_own_lock(address) || !is_static() {
        return false;
    }
    let patience = match std::thread::panicking() {
        true => &PATIENCE_IN_PANIC,
        false => &PATIENCE,
    };
    let waited = futex::wait(word, futex::Flags::PRIVATE, value, Some(patience));
    let has_timed_out = waited == Err(rustix::io::Errno::TIMEDOUT);
    if has_timed_out {
        virtual_clock::note_own_lock(address);
    }
    !has_timed_out
}

fn virtual_reading(clock: clockid_t) -> Option<Duration> {
    match clock {
        CLOCK_MONOTONIC | CLOCK_MONOTONIC_COARSE => virtual_clock::monotonic(),
        CLOCK_REALTIME | CLOCK_REALTIME_COARSE => virtual_clock::since_unix_epoch(),
        _ => None,
    }
}

interpose! {
    fn clock_gettime(real, clock: clockid_t, time: *mut timespec) -> c_int {
        let reading = (is_virtual() && !time.is_null()).then(|| virtual_reading(clock));
        // SAFETY: the arguments are the caller's, so `time` can be written.
        unsafe {
            let Some(reading) = reading.flatten() else {
                return real(clock, time);
            };
            time.write(timespec { tv_sec: reading.as_secs() as i64, tv_nsec: reading.subsec_nanos().into() });
        }
        0
    }

    /// A socket that a thread of a run binds belongs to that run, even before its first wait.
    fn bind(real, fd: c_int, address: *const sockaddr, len: socklen_t) -> c_int {
        // SAFETY: the arguments are the caller's.
        let status = unsafe { real(fd, address, len) };
        if status == 0 {
            virtual_clock::note_use(fd);
        }
        status
    }
}
