//! [`vt::on_carrier`] runs a closure on the thread-locals of the caller's carrier.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::thread::panicking;

use final_runtime as vt;

use super::moves::{change_carrier, run_movable};
use crate::harness::{
    Flag, MOMENT, OnDrop, carrier, everywhere, is_bound, join_all, ordinary_only, panic_of, quiet,
    run_on, run_with, unwind, with_deadline,
};

thread_local!(static VISITS: Cell<usize> = const { Cell::new(0) });

/// Returns how many visits these thread-locals have had, with this one.
fn visit() -> usize {
    VISITS.set(VISITS.get() + 1);
    VISITS.get()
}

#[test]
fn the_threads_of_a_carrier_share_one_value_and_keep_their_own() {
    ordinary_only!();
    let mut seen = run_on(1, || {
        join_all((0..5).map(|_| vt::spawn(|| (vt::on_carrier(visit), visit()))))
    });
    seen.sort_unstable();
    assert_eq!(seen, [(1, 1), (2, 1), (3, 1), (4, 1), (5, 1)]);
}

#[test]
fn a_thread_that_moves_finds_the_value_of_each_carrier() {
    ordinary_only!();
    run_movable(|| {
        let mut visits = HashMap::new();
        for _ in 0..6 {
            let expected = visits.entry(carrier()).or_insert(0);
            *expected += 1;
            assert_eq!(vt::on_carrier(visit), *expected);
            change_carrier();
        }
        assert_eq!(Vec::from_iter(visits.into_values()), [3, 3]);
    });
}

#[test]
fn an_os_thread_or_a_bound_thread_uses_its_own_values() {
    let visit_twice = || (visit(), vt::on_carrier(visit));
    assert_eq!(with_deadline(visit_twice), (1, 2));
    assert_eq!(run_on(1, visit_twice), (1, if is_bound() { 2 } else { 1 }));
}

#[test]
fn the_closure_is_pinned_and_its_caller_is_not_afterwards() {
    ordinary_only!();
    run_with(quiet(1), || {
        let ran = Flag::default();
        let signal = ran.clone();
        vt::spawn(move || signal.raise());
        vt::on_carrier(|| {
            vt::yield_now();
            vt::sleep(MOMENT);
            assert!(!ran.is_raised());
        });
        ran.wait();
    });
}

#[test]
fn the_closure_may_wait_for_a_thread_on_another_carrier() {
    run_movable(|| {
        let (sender, receiver) = vt::sync::mpsc::channel();
        let answer = vt::on_carrier(move || {
            vt::spawn(move || sender.send(visit()).unwrap());
            receiver.recv().unwrap()
        });
        assert_eq!(answer, 1);
    });
}

#[test]
fn a_panic_passes_through_and_leaves_neither_side_panicking() {
    everywhere(|| {
        let unwound_outside = Cell::new(false);
        let message = panic_of(AssertUnwindSafe(|| {
            let _outside = OnDrop(|| unwound_outside.set(panicking()));
            vt::on_carrier(|| unwind("inside"));
        }));
        assert_eq!((message.as_str(), unwound_outside.get()), ("inside", true));
        assert!(!panicking() && !vt::on_carrier(panicking));
        // On one carrier, this returns only if the panic has ended the pin.
        assert!(!vt::spawn(panicking).join().unwrap());
    });
}

#[test]
fn a_thread_that_unwinds_is_still_panicking_after_the_call() {
    everywhere(|| {
        let afterwards = Cell::new(false);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            let _calls = OnDrop(|| {
                vt::on_carrier(visit);
                afterwards.set(panicking());
            });
            unwind("outside");
        }));
        assert!(outcome.is_err() && afterwards.get());
        assert!(!panicking() && !vt::on_carrier(panicking));
    });
}

#[test]
fn a_local_inside_the_closure_is_the_carriers() {
    ordinary_only!();
    vt::local!(static NAME: Cell<&'static str> = Cell::new("new"));
    run_on(1, || {
        let first = vt::spawn(|| {
            NAME.set("the thread's");
            assert_eq!(vt::on_carrier(|| NAME.replace("the carrier's")), "new");
            assert_eq!(NAME.get(), "the thread's");
        });
        first.join().unwrap();
        assert_eq!(vt::metrics().local_values, 0);
        assert_eq!(vt::on_carrier(|| NAME.get()), "the carrier's");
        assert_eq!(NAME.get(), "new");
    });
}

#[test]
fn a_nested_call_stays_on_the_carrier_until_the_outer_one_returns() {
    ordinary_only!();
    run_on(1, || {
        VISITS.set(100);
        let nested = || (visit(), vt::on_carrier(visit), visit());
        assert_eq!(vt::on_carrier(nested), (1, 2, 3));
        let caught = || (panic_of(|| vt::on_carrier(|| unwind("inner"))), visit());
        assert_eq!(vt::on_carrier(caught), ("inner".to_owned(), 4));
        assert_eq!(visit(), 101);
        assert_eq!(vt::spawn(visit).join().unwrap(), 1);
    });
}
