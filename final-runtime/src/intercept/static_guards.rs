//! A thread is pinned while it initialises a C++ static.
//!
//! Others that reach the same static wait in the kernel, and so hold their carriers. If the first
//! thread parked, it might never get one again.
//!
//! A C++ runtime may be linked statically, and then there is no other definition to pass these
//! calls on to. So they are complete here. The guard is a futex with libstdc++'s three flags, so a
//! library with its own copy of libstdc++ can share it. The C++ ABI fixes only `DONE`.
//!
//! A library that is loaded later is bound to these functions as it loads. But one that has a private
//! copy of libstdc++ calls its own, and its initialiser can park. Then the others must park too: see
//! [`pause_if_guard`].

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use rustix::thread::futex;

use crate::rt::park;
use crate::rt::tls::interpose::{Symbol, weak_symbol};
use crate::rt::tls::pins;

const DONE: u32 = 1;
const RUNNING: u32 = 1 << 8;
const AWAITED: u32 = 1 << 16;

/// Sleeps for a moment in place of a futex call with no timeout, if that is how libstdc++ waits for
/// a guard. Returns whether it has. Any futex wait may end early, so the caller then looks again.
pub(super) fn pause_if_guard(operation: c_int, value: u32) -> bool {
    let is_guard = operation == libc::FUTEX_WAIT && value == RUNNING | AWAITED && super::can_park();
    if is_guard {
        park::sleep(Duration::from_millis(1));
    }
    is_guard
}

/// Returns 1 if the caller is to initialise the static, and 0 if that has been done.
extern "C" fn acquire(guard: &AtomicU32) -> c_int {
    loop {
        match guard.compare_exchange(0, RUNNING, Acquire, Acquire) {
            Ok(_) => {
                pins::count_c_lock();
                return 1;
            }
            Err(state) if state & DONE != 0 => return 0,
            Err(state) => {
                let _ = guard.compare_exchange(state, state | AWAITED, Acquire, Acquire);
                let _ = futex::wait(guard, futex::Flags::empty(), state | AWAITED, None);
            }
        }
    }
}

fn leave(guard: &AtomicU32, state: u32) {
    pins::count_c_unlock();
    if guard.swap(state, AcqRel) & AWAITED != 0 {
        let _ = futex::wake(guard, futex::Flags::empty(), i32::MAX as u32);
    }
}

extern "C" fn release(guard: &AtomicU32) {
    leave(guard, DONE);
}

/// The initialiser has thrown an exception.
extern "C" fn abort(guard: &AtomicU32) {
    leave(guard, 0);
}

macro_rules! define {
    ($($name:ident => $function:ident),*) => {
        pub(super) static SYMBOLS: &[&Symbol] = &[$(&$name::SYMBOL),*];

        $(mod $name {
            super::weak_symbol!($name, super::$function);
        })*
    };
}

define!(__cxa_guard_acquire => acquire, __cxa_guard_release => release, __cxa_guard_abort => abort);
