//! One more sleep that parks.

use std::ffi::{c_int, c_uint};
use std::time::Duration;

use ch12_interception::interpose::{Symbol, is_intercepted, keeping_permit};
use ch12_interception::sleep;

/// Takes the place of libc's function.
#[unsafe(no_mangle)]
pub extern "C" fn usleep(micros: c_uint) -> c_int {
    replacement(micros)
}

/// The work is done here, since a panic cannot leave an `extern "C"` function.
pub fn replacement(micros: c_uint) -> c_int {
    // HOLE: park, or call the real function
    // SAFETY: that is its type.
    static SYMBOL: Symbol<extern "C" fn(c_uint) -> c_int> = unsafe { Symbol::new(c"usleep") };
    if !is_intercepted() {
        return SYMBOL.real()(micros);
    }
    keeping_permit(|| sleep(Duration::from_micros(micros.into())));
    0
    // END
}
