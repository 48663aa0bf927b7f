//! What is printed, at each level of tracing.

use std::time::Duration;

use final_runtime as vt;

use super::watched;
use crate::harness::*;

#[test]
fn assert_no_pinning_turns_a_deadlock_into_a_failure_with_the_line() {
    ordinary_only!();
    let line = line!() + 4;
    in_process(&[], || {
        vt::test::assert_no_pinning(|| {
            let lock = std::sync::Mutex::new(());
            let _twice = vt::pin(|| (lock.lock(), lock.lock()));
        });
    })
    .said("has pinned carrier")
    .said(&format!("warnings.rs:{line}\n  threads kept waiting:"));
}

/// A thread sleeps holding a std mutex, and its neighbour waits for that while pinned.
fn deadlock_on_a_std_mutex(runtime: &vt::Runtime) {
    let lock = std::sync::Arc::new(std::sync::Mutex::new(()));
    runtime.spawn(move || {
        let _guard = lock.lock();
        let wanted = lock.clone();
        vt::Builder::new()
            .name("neighbour".into())
            .spawn(move || drop(vt::pin(|| wanted.lock())))
            .unwrap();
        loop {
            vt::sleep(MOMENT);
        }
    });
}

#[test]
#[cfg_attr(qemu, ignore = "/proc shows the host's system call numbers")]
fn a_stall_that_keeps_another_waiting_is_reported_once_by_default() {
    ordinary_only!();
    let exit = in_process(&[], || {
        let runtime = carriers(1).build().unwrap();
        deadlock_on_a_std_mutex(&runtime);
        wait_for_stderr("help:");
        vt::sleep(Duration::from_millis(1500));
    })
    .succeeded()
    .said("virtual thread 'neighbour'")
    .said("pinned")
    .said("out of vt::pin");
    assert_eq!(exit.stderr.matches("warning:").count(), 1);
}

/// Runs a stall to which an event is the only answer, and returns what was printed.
fn printed_for_a_long_stall(level: &'static str, keeps_another_waiting: bool) -> String {
    let test = move || {
        let (runtime, events) = watched(carriers(1));
        let release = Flag::default();
        let (held, stop) = (release.clone(), release.clone());
        if keeps_another_waiting {
            runtime.spawn(move || stop.wait());
        }
        runtime.spawn(move || held.hold_carrier());
        events.recv().unwrap();
        vt::sleep(100 * MOMENT);
        release.raise();
        wait_until(|| runtime.metrics().live_threads == 0);
        // Reading the debug information can take longer than a runtime waits as it stops.
        if !matches!(level, "" | "off") {
            wait_for_stderr("pinned");
        }
    };
    in_process(&[("VT_TRACE_PINNED", level)], test)
        .succeeded()
        .stderr
}

#[test]
fn a_stall_that_keeps_nobody_waiting_prints_nothing_by_default() {
    ordinary_only!();
    assert_eq!(printed_for_a_long_stall("", false), "");
}

#[test]
fn tracing_off_prints_nothing() {
    ordinary_only!();
    assert_eq!(printed_for_a_long_stall("off", true), "");
}

#[test]
fn short_tracing_prints_every_event_without_a_backtrace() {
    ordinary_only!();
    let printed = printed_for_a_long_stall("short", false);
    assert!(
        printed.contains("pinned") && !printed.contains("backtrace:"),
        "{printed}"
    );
}

#[test]
fn full_tracing_adds_the_backtrace() {
    ordinary_only!();
    let printed = printed_for_a_long_stall("FULL", false);
    assert!(printed.contains("hold_carrier"), "{printed}");
}
