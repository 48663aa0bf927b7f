//! A program may define one of the functions that the library defines. The check is mostly that this
//! file links, above all under fat LTO.

use std::ffi::{c_int, c_void};

use crate::harness::*;

const ANSWER: c_int = 4711;

/// No other test of this program calls it.
#[unsafe(no_mangle)]
extern "C" fn wait3(_status: *mut c_int, _options: c_int, _usage: *mut c_void) -> c_int {
    ANSWER
}

#[test]
fn the_programs_own_definition_is_the_one_that_libraries_find() {
    let answer = run_on(1, || {
        type Wait3 = extern "C" fn(*mut c_int, c_int, *mut c_void) -> c_int;
        // SAFETY: the name is a C string, and every function of that name has this signature.
        let found: Option<Wait3> =
            unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"wait3".as_ptr())) };
        found.unwrap()(std::ptr::null_mut(), libc::WNOHANG, std::ptr::null_mut())
    });
    assert_eq!(answer, ANSWER);
}
