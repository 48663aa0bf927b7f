//! Stack sizes, and running past them.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;

use final_runtime as vt;

use crate::harness::*;

fn assert_overflow_is_explained(guard: &str) {
    let exit = in_process(&[("VT_STACK_GUARD", guard)], || {
        let builder = vt::Builder::new().name("bottomless".into());
        builder
            .spawn(|| recurse(usize::MAX))
            .unwrap()
            .join()
            .unwrap();
    })
    .said("thread 'bottomless'");
    assert_eq!(exit.status.signal(), Some(libc::SIGABRT));
    // For a bound thread, the message is std's.
    ordinary_only!();
    exit.said("virtual thread 'bottomless'")
        .said(&format!("spawned at {}", file!()))
        .said("overflowed its stack of 2048 KiB")
        .said("VT_STACK_SIZE");
}

#[test]
fn endless_recursion_aborts_and_names_the_thread() {
    assert_overflow_is_explained("auto");
}

#[test]
fn endless_recursion_is_caught_by_mprotect_guards_too() {
    ordinary_only!();
    assert_overflow_is_explained("mprotect");
}

#[test]
fn an_os_threads_overflow_is_still_reported_by_std() {
    in_process(&[], || {
        vt::spawn(|| vt::blocking(|| recurse(usize::MAX)))
            .join()
            .unwrap();
    })
    .said("thread 'vt-compensator'")
    .said("has overflowed its stack");
}

#[test]
fn another_fault_is_not_called_an_overflow() {
    let exit = in_process(&[], || {
        // SAFETY: none; the test needs a fault, in a process of its own.
        vt::spawn(|| unsafe { black_box(std::ptr::dangling::<u8>()).read_volatile() })
            .join()
            .unwrap();
    });
    assert_eq!(exit.status.signal(), Some(libc::SIGSEGV));
    assert!(!exit.stderr.contains("overflow"));
}

#[test]
fn a_thread_gets_the_stack_that_it_or_its_runtime_asks_for() {
    run_with(carriers(1).stack_size(4 << 20), || {
        assert_eq!(recurse(2000), 2000);
        let deep = vt::Builder::new()
            .stack_size(64 << 20)
            .spawn(|| recurse(30_000));
        assert_eq!(deep.unwrap().join().unwrap(), 30_000);
        let tiny = vt::Builder::new().stack_size(0).spawn(|| recurse(8));
        assert_eq!(tiny.unwrap().join().unwrap(), 8);
    });
}

#[test]
fn capturing_and_printing_a_backtrace_fits_the_default_stack() {
    let trace = run_on(1, || std::backtrace::Backtrace::force_capture().to_string());
    assert!(trace.contains("capturing_and_printing"), "{trace}");
}

#[test]
fn a_panic_with_a_backtrace_fits_the_smallest_stack() {
    in_process(&[("RUST_BACKTRACE", "1")], || {
        let tiny = vt::Builder::new()
            .stack_size(0)
            .spawn(|| panic!("on a small stack"));
        tiny.unwrap().join().unwrap_err();
    })
    .succeeded()
    .said("stack backtrace");
}
