//! A handler that blocks or panics does not stop the watchdog.

use std::sync::mpsc;

use final_runtime as vt;
use vt::diagnostics::{PinnedEvent, TracePinned};

use crate::harness::*;

/// A thread pins while it holds the result of `lock`, which the handler then waits for.
fn assert_watchdog_survives<G: 'static>(lock: fn() -> G) {
    in_process(&[], move || {
        let settings = vt::Runtime::builder()
            .parallelism(1)
            .trace_pinned(TracePinned::Short);
        let runtime = settings.on_pinned(move |_| drop(lock())).build().unwrap();
        runtime.spawn(|| Flag::default().wait());
        runtime.spawn(move || {
            let _held = lock();
            Flag::default().hold_carrier();
        });
        wait_for_stderr("pinned");

        runtime.spawn(|| Flag::default().hold_carrier());
        wait_until(|| runtime.metrics().pinned_events >= 2);
        assert_eq!(runtime.run(|| 1), 1);
    })
    .succeeded();
}

#[test]
fn the_watchdog_survives_a_thread_that_pins_holding_the_stderr_lock() {
    ordinary_only!();
    assert_watchdog_survives(|| std::io::stderr().lock());
}

#[test]
fn the_watchdog_survives_a_thread_that_pins_holding_the_loggers_lock() {
    ordinary_only!();
    static LOGGER: std::sync::Mutex<()> = std::sync::Mutex::new(());
    assert_watchdog_survives(|| LOGGER.lock());
}

#[test]
fn a_handler_that_panics_is_called_again() {
    ordinary_only!();
    with_deadline(|| {
        let (calls, called) = mpsc::channel();
        let handler = move |_: &PinnedEvent| {
            calls.send(()).unwrap();
            // So does the destructor of the panic's payload.
            std::panic::resume_unwind(Box::new(OnDrop(|| unwind("in the payload"))));
        };
        let runtime = carriers(1).on_pinned(handler).build().unwrap();
        for count in 1..=2 {
            runtime.run(|| {
                while vt::metrics().pinned_events < count {
                    hold_carrier_for(MOMENT);
                }
            });
            called.recv().unwrap();
        }
    });
}
