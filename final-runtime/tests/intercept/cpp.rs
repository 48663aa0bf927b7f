//! A C++ library parks, except inside the dynamic linker and inside a static's initialiser.

use std::process::Command;
use std::sync::atomic::AtomicU64;

use final_runtime as vt;

use crate::harness::{MOMENT, ordinary_only, quiet, run_with, say_skipped};
use crate::library::{Built, chosen_linker};
use crate::waits::lets_a_neighbour_run;

/// Gives `None` if there is no C++ compiler for this target.
fn build(options: &[&str]) -> Option<Built> {
    if chosen_linker().is_some() {
        say_skipped("`c++` may build for another processor or another glibc");
        return None;
    }
    if Command::new("c++").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "there is no `c++`");
        say_skipped("there is no `c++`");
        return None;
    }
    Some(Built::with(
        Command::new("c++").arg("-std=c++17").args(options),
        "../../intercept/library.cpp",
    ))
}

/// Checks that no neighbour runs during `call`, and that the caller parks again afterwards.
#[track_caller]
fn pinned<T>(call: impl FnOnce() -> T) -> T {
    let neighbour = vt::spawn(|| ());
    let result = call();
    assert!(!neighbour.is_finished(), "the call left its carrier");
    lets_a_neighbour_run(std::thread::yield_now);
    result
}

#[test]
fn a_thread_is_pinned_in_the_dynamic_linker() {
    ordinary_only!();
    let Some(built) = build(&[]) else { return };
    run_with(quiet(1), move || {
        let library = pinned(|| built.load());
        pinned(|| drop(library));
    });
}

unsafe extern "C" {
    safe fn __cxa_guard_acquire(guard: &AtomicU64) -> i32;
    safe fn __cxa_guard_release(guard: &AtomicU64);
    safe fn __cxa_guard_abort(guard: &AtomicU64);
}

on_one_carrier!(
    /// These are the calls that C++ makes when it is linked into the program.
    fn a_thread_is_pinned_in_a_statics_initialiser() {
        let guard = AtomicU64::new(0);
        for leave in [__cxa_guard_abort, __cxa_guard_release] {
            pinned(|| {
                assert_eq!(__cxa_guard_acquire(&guard), 1);
                std::thread::sleep(MOMENT);
                leave(&guard);
            });
        }
        assert_eq!(__cxa_guard_acquire(&guard), 0);
    }
);

/// This program does not export its guard functions. Each option gives the library another kind of
/// table: one that is filled in lazily, one that is read-only, and one with no stubs.
#[test]
fn a_thread_is_pinned_in_a_static_of_a_loaded_library() {
    ordinary_only!();
    for option in ["-Wl,-z,lazy", "-Wl,-z,relro,-z,now", "-fno-plt"] {
        let Some(built) = build(&[option]) else {
            return;
        };
        run_with(quiet(1), move || {
            let library = built.load();
            assert_eq!(pinned(|| library.call(c"first_value", -5)), -1);
            assert_eq!(pinned(|| library.call(c"first_value", 7)), 7);
        });
    }
}

/// The library has guard functions of its own, which do not pin.
#[test]
fn threads_that_meet_at_a_static_of_a_loaded_library_all_get_one_value() {
    ordinary_only!();
    let Some(built) = build(&["-static-libstdc++", "-Wl,--exclude-libs,ALL"]) else {
        return;
    };
    run_with(quiet(1), move || {
        let library = &built.load();
        assert_eq!(library.call(c"first_value", -5), -1);
        let values = vt::scope(|scope| {
            let ask = |value| scope.spawn(move || library.call(c"first_value", value));
            [1, 2, 3, 4].map(ask).map(|thread| thread.join().unwrap())
        });
        assert_eq!(values, [library.call(c"first_value", -5); 4]);
    });
}

#[test]
fn each_thread_keeps_its_exception_while_it_is_parked_in_a_catch() {
    ordinary_only!();
    let Some(built) = build(&[]) else { return };
    let built = std::sync::Arc::new(built);
    for carriers in [1, 3] {
        let built = built.clone();
        run_with(quiet(carriers), move || {
            let library = built.load();
            let check = |value| assert_eq!(library.call(c"sleep_in_catch", value), value);
            lets_a_neighbour_run(|| check(0));
            vt::scope(|scope| (0..50).for_each(|value| drop(scope.spawn(move || check(value)))));
        });
    }
}
