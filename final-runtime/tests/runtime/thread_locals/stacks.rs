//! The default stack holds what std's does, although the thread-locals lie at its top.

use std::hint::black_box;

use final_runtime as vt;

use crate::harness::{in_process, run_on};

/// std's stacks hold a thread's thread-locals and its first frames too.
const OVERHEAD: usize = 64 << 10;

/// Recurses until its frames reach `bytes` below the caller's.
fn use_stack(bytes: usize) {
    fn descend(floor: usize) {
        let frame = [0u8; 1024];
        if black_box(&frame).as_ptr().addr() > floor {
            descend(floor);
        }
        black_box(&frame);
    }
    let top = 0u8;
    descend(black_box(&raw const top).addr() - bytes);
}

/// An overflow aborts, so the caller has a process of its own.
fn check_every_default_stack_holds(size: usize) {
    let fill = move || use_stack(size - OVERHEAD);
    std::thread::spawn(fill).join().unwrap();
    vt::spawn(fill).join().unwrap();
    run_on(1, move || {
        fill();
        vt::scope(|scope| drop(scope.spawn(fill)));
        vt::TaskScope::new().in_completion_order(|tasks| tasks.spawn(fill));
    });
}

#[test]
fn the_default_stack_holds_two_mebibytes_as_that_of_std_does() {
    in_process(&[], || check_every_default_stack_holds(2 << 20)).succeeded();
}

#[test]
fn rust_min_stack_sets_the_default_size() {
    let six_mebibytes = [("RUST_MIN_STACK", "6291456")];
    in_process(&six_mebibytes, || check_every_default_stack_holds(6 << 20)).succeeded();
}
