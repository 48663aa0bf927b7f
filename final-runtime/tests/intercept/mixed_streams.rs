//! The library's standard streams beside std's, on threads whose calls in std do not park. These run
//! with and without the `intercept` feature.

use std::io::Write;

use final_runtime as vt;

use crate::harness::*;
use crate::kind::Kind::{self, Compact, Ordinary};

fn for_each_kind(test: fn(Kind)) {
    let both = move || [Ordinary, Compact].map(|kind| run_with(quiet(2), move || test(kind)));
    in_process(&[], move || _ = both()).succeeded();
}

#[test]
fn a_read_gives_what_stds_handle_has_read_ahead() {
    for_each_kind(|kind| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        redirect(0, reader);
        writer.write_all(b"one\ntwo\n").unwrap();
        std::io::stdin().read_line(&mut String::new()).unwrap();
        let next = kind.spawn(|| vt::io::stdin().lines().next().unwrap().unwrap());
        assert_eq!(next.join().unwrap(), "two");
    });
}

#[test]
fn the_holder_of_stds_lock_can_write_while_another_writer_waits() {
    for_each_kind(|kind| {
        let holder = kind.spawn(move || {
            let _held = std::io::stderr().lock();
            let has_begun = Flag::default();
            let flag = has_begun.clone();
            let other = kind.spawn(move || {
                flag.raise();
                vt::io::stderr().write_all(b"").unwrap();
            });
            has_begun.hold_carrier();
            std::thread::sleep(4 * MOMENT);
            vt::io::stderr().write_all(b"").unwrap();
            other
        });
        holder.join().unwrap().join().unwrap();
    });
}

#[test]
#[cfg(intercept)]
fn compact_writers_leave_the_carrier_to_the_holder_of_stds_lock() {
    let test = || {
        let held = std::io::stderr().lock();
        let write = || vt::io::stderr().write_all(b"").unwrap();
        let writers = [(); 10].map(|()| Compact.spawn(write));
        vt::sleep(MOMENT);
        drop(held);
        join_all(writers);
    };
    in_process(&[], move || run_with(quiet(1), test)).succeeded();
}

#[test]
fn writers_leave_the_carriers_to_an_os_thread_that_holds_the_lock() {
    ordinary_only!();
    in_process(&[], || {
        let runtime = quiet(2).build().unwrap();
        let held = vt::io::stderr().lock();
        let write = || vt::io::stderr().write_all(b"").unwrap();
        let writers = [(); 10].map(|()| runtime.spawn(write));
        runtime.run(|| vt::sleep(MOMENT));
        drop(held);
        join_all(writers);
    })
    .succeeded();
}

#[test]
#[cfg(not(intercept))]
fn a_test_run_waits_for_a_holder_in_another_run() {
    ordinary_only!();
    in_process(&[], || {
        let has_lock = Flag::default();
        let flag = has_lock.clone();
        let hold = move || {
            let _held = vt::io::stderr().lock();
            flag.raise();
            // A sleep would move the virtual clock, and take no time.
            let timeout = rustix::event::Timespec::try_from(4 * MOMENT).unwrap();
            vt::pin(|| rustix::event::poll(&mut [], Some(&timeout))).unwrap();
        };
        let holder = std::thread::spawn(move || vt::test::run(1, hold));
        has_lock.wait();
        vt::test::run(1, || vt::io::stderr().write_all(b"").unwrap());
        holder.join().unwrap();
    })
    .succeeded();
}

/// The compact writer is the first in line, and cannot run until the ordinary one has written.
#[test]
#[cfg(intercept)]
fn a_compact_writer_whose_run_stack_is_held_does_not_use_up_the_wake() {
    ordinary_only!();
    let test = || {
        let held = std::io::stderr().lock();
        let has_written = Flag::default();
        let flag = has_written.clone();
        let wait_for_parked = |count| {
            wait_until(|| vt::metrics().parked_on.values().sum::<usize>() >= count);
        };
        let compact = Compact.spawn(|| vt::io::stderr().write_all(b"").unwrap());
        wait_for_parked(1);
        let ordinary = vt::spawn(move || {
            std::io::stderr().write_all(b"").unwrap();
            flag.raise();
        });
        wait_for_parked(2);
        let is_holding = Flag::default();
        let flag = is_holding.clone();
        let blocker = Compact.spawn(move || {
            flag.raise();
            has_written.hold_carrier();
        });
        is_holding.wait();
        drop(held);
        join_all([compact, ordinary, blocker]);
    };
    in_process(&[], move || run_with(quiet(1).max_carriers(2), test)).succeeded();
}
