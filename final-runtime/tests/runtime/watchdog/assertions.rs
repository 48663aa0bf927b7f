//! What `assert_no_pinning` fails on, and what it lets pass.

use std::time::Duration;

use final_runtime as vt;
use vt::test::assert_no_pinning;

use crate::harness::*;

/// This is too short for the watchdog to see.
const INSTANT: Duration = Duration::from_micros(50);

fn failure_of(f: fn()) -> String {
    with_deadline(move || panic_of(|| assert_no_pinning(f)))
}

#[test]
fn the_shortest_pinned_wait_fails_with_its_line() {
    ordinary_only!();
    let line = line!() + 1;
    let failure = failure_of(|| vt::pin(|| vt::sleep(INSTANT)));
    assert!(
        failure.contains("waiting while pinned (sleep)"),
        "{failure}"
    );
    assert!(
        failure.contains(&format!("assertions.rs:{line}\n")),
        "{failure}"
    );
}

#[test]
#[cfg(intercept)]
fn the_shortest_pinned_waits_of_std_fail_too() {
    ordinary_only!();
    let waits: [fn(); 2] = [
        || hold_carrier_for(INSTANT),
        || vt::pin(|| std::thread::park_timeout(INSTANT)),
    ];
    for wait in waits {
        let failure = failure_of(wait);
        assert!(failure.contains("waiting while pinned"), "{failure}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(qemu, ignore = "/proc shows the host's system call numbers")]
fn a_raw_system_call_fails_before_the_threshold() {
    ordinary_only!();
    let failure = failure_of(|| {
        for _ in 0..200 {
            let _ = rustix::thread::nanosleep(&MOMENT.try_into().unwrap());
            vt::yield_now();
        }
    });
    assert!(failure.contains("the system call nanosleep"), "{failure}");
    assert!(!failure.contains(" times"), "{failure}");
}

#[test]
fn waits_that_park_and_pins_without_a_wait_pass() {
    with_deadline(|| {
        assert_no_pinning(|| {
            for _ in 0..20 {
                vt::pin(|| ());
                vt::blocking(|| std::thread::sleep(INSTANT));
                #[cfg(intercept)]
                std::thread::sleep(MOMENT);
            }
        })
    });
}
