//! Making a thread change carriers, without leaving that to chance.

use final_runtime as vt;

use crate::harness::{Flag, carrier, is_bound, quiet, run_with, spawn_elsewhere};

/// Runs `test` on two carriers with no spares, which is what [`change_carrier`] needs.
pub(crate) fn run_movable<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    // The first call starts a runtime, which is best done outside the one under test.
    is_bound();
    run_with(quiet(2), test)
}

/// Parks, and returns on the other carrier. No other thread may call this at the same time.
/// A bound thread only yields.
pub(crate) fn change_carrier() {
    if is_bound() {
        return vt::yield_now();
    }
    let (before, taken, moved) = (carrier(), Flag::default(), Flag::default());
    // With the other carrier held, the next thread can only start on the one that this leaves.
    let until_taken = taken.clone();
    spawn_elsewhere(move || until_taken.hold_carrier());
    let (now_taken, until_moved) = (taken.clone(), moved.clone());
    vt::spawn(move || {
        now_taken.raise();
        until_moved.hold_carrier();
    });
    taken.wait();
    moved.raise();
    assert_ne!(carrier(), before, "the thread has not moved");
}
