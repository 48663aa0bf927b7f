//! The two sleeps that std may use. Limit: a signal does not end them early.

// ANCHOR: imports
use std::ffi::c_int;
use std::time::Duration;

use libc::{CLOCK_MONOTONIC, clockid_t, timespec};

use crate::interpose::{Symbol, is_intercepted, keeping_permit};
// ANCHOR_END: imports

// ANCHOR: nanosleep
#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
    type Nanosleep = unsafe extern "C" fn(*const timespec, *mut timespec) -> c_int;
    // SAFETY: that is its type.
    static SYMBOL: Symbol<Nanosleep> = unsafe { Symbol::new(c"nanosleep") };

    // SAFETY: the arguments are the caller's.
    unsafe { if park_for(time.as_ref()) { 0 } else { SYMBOL.real()(time, left) } }
}

/// Sleeps by parking, unless the call is for libc, to make or to refuse.
fn park_for(time: Option<&timespec>) -> bool {
    match time.and_then(to_duration) {
        Some(duration) if is_intercepted() => keeping_permit(|| crate::sleep(duration)),
        _ => return false,
    }
    true
}

pub(crate) fn to_duration(time: &timespec) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec).ok().filter(|&it| it < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanos))
}
// ANCHOR_END: nanosleep

// ANCHOR: clock_nanosleep
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    type Sleep =
        unsafe extern "C" fn(clockid_t, c_int, *const timespec, *mut timespec) -> c_int;
    // SAFETY: that is its type.
    static SYMBOL: Symbol<Sleep> = unsafe { Symbol::new(c"clock_nanosleep") };

    // SAFETY: the arguments are the caller's.
    unsafe {
        let parked = (clock, flags) == (CLOCK_MONOTONIC, 0) && park_for(time.as_ref());
        if parked { 0 } else { SYMBOL.real()(clock, flags, time, left) }
    }
}
// ANCHOR_END: clock_nanosleep
