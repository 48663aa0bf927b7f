//! Without the `intercept` feature, or where threads are bound, std's calls are as they were.

use std::time::Duration;

use final_runtime as vt;

use crate::harness::{Flag, MOMENT, is_bound, quiet, run_with};

fn is_intercepting() -> bool {
    cfg!(intercept) && !is_bound()
}

#[test]
fn adopt_gives_virtual_threads_only_where_calls_are_intercepted() {
    let is_virtual = || vt::adopt(|| std::thread::spawn(vt::is_virtual).join().unwrap());
    assert_eq!(run_with(quiet(1), is_virtual), is_intercepting());
}

/// A bound thread has no carrier to leave, so its neighbour runs anyway.
#[test]
fn stds_waits_leave_the_carrier_only_where_calls_are_intercepted() {
    let neighbour_ran = run_with(quiet(1), || {
        let has_run = Flag::default();
        vt::scope(|scope| {
            scope.spawn(|| has_run.raise());
            loop {
                std::thread::sleep(MOMENT);
                std::thread::park_timeout(Duration::from_millis(1));
                if has_run.is_raised() || !(cfg!(intercept) || is_bound()) {
                    return has_run.is_raised();
                }
            }
        })
    });
    assert_eq!(neighbour_ran, cfg!(intercept) || is_bound());
}

#[test]
fn a_handles_unpark_ends_the_park_of_std_in_every_build() {
    run_with(quiet(2), || {
        for delay in [Duration::ZERO, MOMENT] {
            let is_done = Flag::default();
            let seen = is_done.clone();
            let parker = vt::spawn(move || {
                std::thread::park();
                while !seen.is_raised() {
                    std::thread::park();
                }
            });
            if !delay.is_zero() {
                vt::sleep(delay);
            }
            is_done.raise();
            parker.thread().unpark();
            parker.join().unwrap();
        }
    });
}

#[test]
fn a_deadline_ends_stds_read_only_where_calls_are_intercepted() {
    let error = run_with(quiet(1), || {
        let (socket, _peer) = std::os::unix::net::UnixDatagram::pair().unwrap();
        socket.set_read_timeout(Some(MOMENT)).unwrap();
        vt::timeout(Duration::ZERO, || socket.recv(&mut [0])).unwrap_err()
    });
    assert_eq!(vt::is_cancelled(&error), is_intercepting());
}
