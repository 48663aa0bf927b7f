//! `syscall(SYS_futex)`, on which std builds its locks, channels and parks.
//!
//! Limit: only the private wait and wake that std uses are known. Other operations go to
//! the kernel, which cannot see the table's waiters.

// ANCHOR: imports
use std::ffi::{c_int, c_long};
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use libc::{FUTEX_PRIVATE_FLAG, FUTEX_WAIT_BITSET, FUTEX_WAKE, timespec};

use crate::futex_table::{self, Outcome};
use crate::interpose::{Symbol, fail, is_intercepted, keeping_permit};
use crate::pinning::is_pinned;
use crate::sleep::to_duration;

const WAIT: c_int = FUTEX_WAIT_BITSET | FUTEX_PRIVATE_FLAG;
const WAKE: c_int = FUTEX_WAKE | FUTEX_PRIVATE_FLAG;

type Word = usize;
// ANCHOR_END: imports

// ANCHOR: syscall
/// C declares it with a variable number of arguments. On both of our processors they
/// arrive as these do, and the kernel ignores those that the caller did not pass.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    address: Word,
    operation: Word,
    value: Word,
    timeout: Word,
    other: Word,
    bits: Word,
) -> c_long {
    // SAFETY: that is its type.
    static SYMBOL: Symbol<unsafe extern "C" fn(c_long, ...) -> c_long> =
        unsafe { Symbol::new(c"syscall") };
    // SAFETY: the arguments are the caller's.
    let kernel = || unsafe {
        SYMBOL.real()(number, address, operation, value, timeout, other, bits)
    };

    if number != libc::SYS_futex || futex_table::is_own_lock(address) {
        return kernel();
    }
    match operation as c_int {
        WAIT if bits as u32 == u32::MAX && is_intercepted() && !is_pinned() => {
            // SAFETY: the caller keeps the word and the timeout valid while it waits.
            let (word, timeout) = unsafe {
                (&*(address as *const AtomicU32), (timeout as *const timespec).as_ref())
            };
            wait(word, value as u32, timeout)
        }
        WAKE => {
            let count = value as u32 as usize;
            let woken = kernel() + futex_table::wake(address, count) as c_long;
            woken.min(count as c_long)
        }
        _ => kernel(),
    }
}
// ANCHOR_END: syscall

// ANCHOR: wait
fn wait(word: &AtomicU32, expected: u32, timeout: Option<&timespec>) -> c_long {
    let until = match timeout.map(to_duration) {
        None => None,
        Some(None) => return fail(libc::EINVAL),
        Some(Some(time)) => {
            let left = time.saturating_sub(monotonic_time());
            Instant::now().checked_add(left)
        }
    };
    match keeping_permit(|| futex_table::wait(word, expected, until)) {
        Outcome::Woken => 0,
        Outcome::WordChanged => fail(libc::EAGAIN),
        Outcome::TimedOut => fail(libc::ETIMEDOUT),
    }
}

/// This kind of wait gives its timeout as a reading of this clock.
fn monotonic_time() -> Duration {
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    to_duration(&now).expect("the clock gives a valid time")
}
// ANCHOR_END: wait
