//! A library stays loaded until the destructors of its thread-locals have run.

use std::process::Command;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use final_runtime as vt;

use super::library::{Built, chosen_linker};
use crate::harness::{Flag, in_process, run_on, say_skipped};

/// A destructor in a library that is gone would crash, so the caller has a process of its own.
fn check_destructor_outlasts_dlclose(built: Built) {
    run_on(1, move || {
        let (library, destroyed) = (built.load(), AtomicI64::new(0));
        let (closed, checked) = (Flag::default(), Flag::default());
        let while_waiting = vt::scope(|scope| {
            let thread = scope.spawn(|| {
                let address = destroyed.as_ptr().expose_provenance() as i64;
                assert_eq!(library.call(c"count_at_thread_exit", address), 0);
                drop(library);
                closed.raise();
                checked.wait();
            });
            closed.wait();
            let seen = (built.is_loaded(), destroyed.load(SeqCst));
            checked.raise();
            // As in std, only `join` waits for the destructors of thread-locals.
            thread.join().unwrap();
            seen
        });
        assert_eq!((while_waiting, destroyed.load(SeqCst)), ((true, 0), 1));
        // For an OS thread, glibc leaves the unloading to the next `dlclose`.
        drop(built.load());
        assert!(!built.is_loaded());
    });
}

#[test]
fn a_registered_destructor_keeps_its_library_loaded_until_it_has_run() {
    let test = || check_destructor_outlasts_dlclose(Built::from_c("destructor.c", &[]));
    in_process(&[], test).succeeded();
}

#[test]
fn the_destructor_of_a_cpp_thread_local_keeps_its_library_loaded_until_it_has_run() {
    if chosen_linker().is_some() {
        return say_skipped("`c++` may build for another processor or another glibc");
    }
    if Command::new("c++").arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "there is no `c++`");
        return say_skipped("there is no `c++`");
    }
    let build = || Built::with(&mut Command::new("c++"), "destructor.cpp");
    in_process(&[], move || check_destructor_outlasts_dlclose(build())).succeeded();
}
