//! What a case is, and what cases of every group are made from.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

/// A name, a small size and a large one, and a function that sets itself up for a size and
/// times a number of rounds. Sizes are in bytes, entries or calls.
pub(super) type Case = (&'static str, [usize; 2], fn(usize, u64) -> Duration);

pub(super) const STREAM: [usize; 2] = [64, 1 << 20];
/// For a call that has no size: how many are made in a row.
pub(super) const CALLS: [usize; 2] = [1, 16];

pub(super) fn time<T>(rounds: u64, mut round: impl FnMut() -> io::Result<T>) -> Duration {
    let started = Instant::now();
    (0..rounds).for_each(|_| drop(black_box(round().unwrap())));
    started.elapsed()
}

pub(super) fn with_file(size: usize, run: impl FnOnce(&Path) -> Duration) -> Duration {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = directory.path().join("file");
    fs::write(&path, vec![1; size]).unwrap();
    run(&path)
}
