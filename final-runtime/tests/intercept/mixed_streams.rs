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
