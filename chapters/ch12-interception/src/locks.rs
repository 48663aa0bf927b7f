//! A thread is pinned while it holds a C mutex. Limit: C's other locks are not counted.

// ANCHOR: locks
use std::ffi::c_int;

use libc::pthread_mutex_t;

use crate::interpose::Symbol;
use crate::pinning::{count_c_lock, count_c_unlock};

/// Defines `$name` as libc's function, followed by `$count` if it succeeds.
macro_rules! counted {
    ($name:ident, $c_name:literal, $count:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(mutex: *mut pthread_mutex_t) -> c_int {
            type Call = unsafe extern "C" fn(*mut pthread_mutex_t) -> c_int;
            // SAFETY: that is the type of all three.
            static SYMBOL: Symbol<Call> = unsafe { Symbol::new($c_name) };
            // SAFETY: the argument is the caller's.
            let status = unsafe { SYMBOL.real()(mutex) };
            if status == 0 {
                $count();
            }
            status
        }
    };
}

counted!(pthread_mutex_lock, c"pthread_mutex_lock", count_c_lock);
counted!(pthread_mutex_trylock, c"pthread_mutex_trylock", count_c_lock);
counted!(pthread_mutex_unlock, c"pthread_mutex_unlock", count_c_unlock);
// ANCHOR_END: locks
