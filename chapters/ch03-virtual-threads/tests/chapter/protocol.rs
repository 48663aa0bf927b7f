//! A `Lifecycle`, with an unpark forced into each gap between the steps of a park.

use crate::vt::state::{Action, Lifecycle, State};

fn running() -> Lifecycle {
    let lifecycle = Lifecycle::default();
    assert_eq!(lifecycle.state(), State::Runnable);
    lifecycle.mount();
    lifecycle
}

#[test]
fn an_unpark_before_the_park_leaves_one_permit() {
    let lifecycle = running();
    assert_eq!([lifecycle.unpark(), lifecycle.unpark()], [Action::Nothing; 2]);
    let taken = [lifecycle.take_permit(), lifecycle.take_permit()];
    assert_eq!(taken, [true, false], "two unparks must leave exactly one permit");
}

#[test]
fn an_unpark_during_parking_is_found_by_the_carrier() {
    let lifecycle = running();
    lifecycle.begin_park();
    assert_eq!(
        lifecycle.unpark(),
        Action::Nothing,
        "a thread that is `Parking` still uses its stack, so `unpark` must not queue it"
    );
    assert_eq!(
        lifecycle.after_suspend(),
        Action::Schedule,
        "a wake-up was lost: the unpark came while the thread was `Parking`, and could \
         only leave the permit. `after_suspend` must look at the permit again"
    );
    assert_eq!(lifecycle.state(), State::Runnable);
}

#[test]
fn only_the_first_unpark_of_a_parked_thread_queues_it() {
    let lifecycle = running();
    lifecycle.begin_park();
    assert_eq!(lifecycle.after_suspend(), Action::Nothing);
    assert_eq!(lifecycle.state(), State::Parked);
    assert_eq!(
        [lifecycle.unpark(), lifecycle.unpark()],
        [Action::Schedule, Action::Nothing],
        "a parked thread must be put in the run queue exactly once"
    );
}

#[test]
fn a_yield_queues_the_thread_and_keeps_the_permit() {
    let lifecycle = running();
    lifecycle.begin_yield();
    assert_eq!(lifecycle.unpark(), Action::Nothing);
    assert_eq!(lifecycle.after_suspend(), Action::Schedule);
    assert!(lifecycle.take_permit(), "a yield must not use up the permit");
}

#[test]
fn a_thread_that_has_the_permit_does_not_block() {
    let lifecycle = running();
    assert_eq!(lifecycle.unpark(), Action::Nothing);
    let advice = "`block` must look at the permit before it waits";
    chapter_support::must_finish_or(advice, move || lifecycle.block());
}
