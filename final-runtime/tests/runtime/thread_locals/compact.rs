//! Compact threads share the thread-locals of their run stack, and have their own `local!` values.

use std::cell::Cell;
use std::sync::Arc;

use final_runtime as vt;
use vt::sync::Barrier;

use super::destructors::at_end;
use super::moves::{change_carrier, run_movable};
use crate::harness::{Flag, MOMENT, in_process, join_all, ordinary_only, quiet, run_on, run_with};
use crate::kind::Kind;

const THREADS: usize = 5;

thread_local!(static SHARED: Cell<usize> = const { Cell::new(0) });
vt::local!(static OWN: Cell<usize> = Cell::new(0));

/// Each thread calls `write` with its index, and `read` once all have written.
fn write_then_read(write: fn(usize), read: fn() -> usize) -> Vec<usize> {
    let all = Arc::new(Barrier::new(THREADS));
    join_all((0..THREADS).map(|index| {
        let all = Arc::clone(&all);
        Kind::Compact.spawn(move || {
            write(index);
            all.wait();
            read()
        })
    }))
}

#[test]
fn they_share_thread_locals_with_each_other_and_with_nobody_else() {
    ordinary_only!();
    run_on(1, || {
        let seen = write_then_read(|_| SHARED.set(SHARED.get() + 1), || SHARED.get());
        assert_eq!(seen, [THREADS; THREADS]);
        assert_eq!((SHARED.get(), vt::on_carrier(|| SHARED.get())), (0, 0));
    });
}

#[test]
fn each_has_its_own_locals() {
    run_on(1, || {
        let seen = write_then_read(|index| OWN.set(OWN.get() + index), || OWN.get());
        assert_eq!(seen, Vec::from_iter(0..THREADS));
        assert_eq!(vt::metrics().local_values, 0);
    });
}

#[test]
fn one_that_moves_takes_the_thread_locals_of_its_run_stack_along() {
    run_movable(|| {
        let thread = Kind::Compact.spawn(|| {
            SHARED.set(7);
            OWN.set(8);
            change_carrier();
            (SHARED.get(), OWN.get())
        });
        assert_eq!(thread.join().unwrap(), (7, 8));
    });
}

/// The others may be borrowing from the thread-locals that `exit` destroys.
#[test]
fn no_other_runs_once_one_has_begun_to_exit_the_process() {
    ordinary_only!();
    let exit = in_process(&[], || {
        run_with(quiet(1), || {
            let (started, exiting) = (Flag::default(), Flag::default());
            let (now_started, until_exiting) = (started.clone(), exiting.clone());
            let neighbour = Kind::Compact.spawn(move || {
                SHARED.set(1);
                now_started.raise();
                until_exiting.wait();
                eprintln!("a neighbour ran");
            });
            started.wait();
            let leaver = Kind::Compact.spawn(move || {
                assert_eq!(SHARED.get(), 1, "it has another run stack");
                at_end(move || {
                    exiting.raise();
                    vt::sleep(4 * MOMENT);
                    eprintln!("destroyed");
                });
                std::process::exit(7);
            });
            join_all([leaver, neighbour]);
        });
    });
    assert_eq!(exit.stderr, "destroyed\n");
    assert_eq!(exit.status.code(), Some(7));
}
