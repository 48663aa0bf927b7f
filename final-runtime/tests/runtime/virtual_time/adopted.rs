//! The panics of adopted threads inside a run.

use std::ffi::c_void;
use std::panic::catch_unwind;
use std::{ptr, thread};

use final_runtime as vt;

use super::{SECOND, failure, simulate};
use crate::harness::*;

/// Its frame has a handler that only cleans up.
fn fail() {
    let _cleanup = OnDrop(vt::yield_now);
    panic!("oops");
}

#[test]
fn a_panic_in_a_detached_one_fails_the_run() {
    ordinary_only!();
    let runs: [fn(); 6] = [
        || drop(thread::spawn(fail)),
        || {
            let _handle = thread::spawn(fail);
            thread::sleep(SECOND);
        },
        || {
            thread::spawn(|| (catch_unwind(|| panic!("caught")).is_err(), fail()));
        },
        || {
            thread::spawn(fail);
            thread::park();
        },
        || {
            catch_unwind(|| panic!("caught")).unwrap_err();
            thread::spawn(fail);
        },
        || {
            thread::spawn(fail);
            thread::sleep(SECOND);
            let scope = || thread::scope(|scope| drop(scope.spawn(|| panic!("in a scope"))));
            thread::spawn(scope).join().unwrap_err();
        },
    ];
    for run in runs {
        let report = failure(move || vt::adopt(run));
        assert!(
            report.contains("a detached thread panicked: oops"),
            "{report}"
        );
    }
}

#[test]
fn a_panic_that_is_caught_or_joined_does_not() {
    ordinary_only!();
    simulate(1, || {
        vt::adopt(|| {
            thread::spawn(|| catch_unwind(fail).is_err());
            thread::spawn(|| catch_unwind(|| panic!("inlined")).is_err());
            thread::spawn(fail).join().unwrap_err();
            let in_scope = || {
                thread::scope(|scope| {
                    scope.spawn(fail);
                    thread::sleep(SECOND);
                });
            };
            catch_unwind(in_scope).unwrap_err();
            let with_handle = || {
                thread::scope(|scope| {
                    let _handle = scope.spawn(fail);
                    thread::sleep(SECOND);
                });
            };
            catch_unwind(with_handle).unwrap_err();
        });
    });
}

/// std's scope then goes on with its closure's panic, and raises none of its own.
#[test]
fn nor_does_one_in_a_scope_whose_closure_panics_too() {
    fn both_fail(child_is_first: bool) {
        thread::scope(|scope| {
            scope.spawn(move || {
                scope.spawn(move || (thread::sleep(2 * SECOND), fail()));
            });
            thread::sleep(if child_is_first { 3 * SECOND } else { SECOND });
            fail();
        });
    }
    ordinary_only!();
    for child_is_first in [true, false] {
        let caught = move || catch_unwind(|| both_fail(child_is_first)).is_err();
        assert!(simulate(1, move || vt::adopt(caught)));
    }
}

#[test]
fn nor_does_one_that_a_thread_of_a_c_library_catches() {
    extern "C" fn routine(_: *mut c_void) -> *mut c_void {
        catch_unwind(fail).unwrap_err();
        ptr::null_mut()
    }
    ordinary_only!();
    // SAFETY: the pointer is to a live local, and the routine ignores its argument.
    let start = || unsafe {
        let mut id = 0;
        assert_eq!(
            libc::pthread_create(&mut id, ptr::null(), routine, ptr::null_mut()),
            0
        );
        libc::pthread_detach(id)
    };
    assert_eq!(simulate(1, move || vt::adopt(start)), 0);
}
