//! Child processes.

use std::time::Duration;

use super::process::Command;
use crate::io::case::{CALLS, Case, STREAM, time, with_file};

pub(super) const CASES: &[Case] = &[
    ("process output", STREAM, output),
    ("process spawn and wait", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || {
            Command::new("true").spawn()?.wait()
        })
    }),
    ("process status", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || Command::new("true").status())
    }),
];

fn output(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        time(rounds, || Command::new("cat").arg(path).output())
    })
}
