//! I/O beside std's. `cases.rs` is compiled twice, as the parity tests are: for std, on
//! OS threads, and for this crate, on one carrier.

#![allow(clippy::duplicate_mod)]

use std::time::Duration;

use criterion::Criterion;
use final_runtime as vt;

/// Sets itself up for a size, and times that many rounds.
type Case = fn(usize, u64) -> Duration;

#[path = "."]
mod on_std {
    use std::{fs, io, net, os, process, thread};
    pub(super) mod cases;
}

#[path = "."]
mod on_vt {
    use final_runtime::{self as thread, fs, io, net, os, process};
    pub(super) mod cases;
}

pub(crate) fn beside_std(criterion: &mut Criterion) {
    let runtime = vt::Runtime::builder().parallelism(1).build().unwrap();
    for (&(name, sizes, theirs), &(_, _, ours)) in on_std::cases::ALL.iter().zip(on_vt::cases::ALL)
    {
        for size in sizes {
            criterion.bench_function(&format!("io/{name}, {size}, std"), |bencher| {
                bencher.iter_custom(|rounds| theirs(size, rounds));
            });
            criterion.bench_function(&format!("io/{name}, {size}, vt"), |bencher| {
                bencher.iter_custom(|rounds| runtime.run(|| ours(size, rounds)));
            });
        }
    }
}

/// Calls `run` while `to` is the standard stream with that number.
fn redirected(
    number: i32,
    to: impl Into<std::os::fd::OwnedFd>,
    run: impl FnOnce() -> Duration,
) -> Duration {
    use std::os::fd::AsRawFd;
    let to = to.into();
    // SAFETY: the standard stream is open throughout, and `saved` is closed only here.
    unsafe {
        let saved = libc::dup(number);
        libc::dup2(to.as_raw_fd(), number);
        let time = run();
        libc::dup2(saved, number);
        libc::close(saved);
        time
    }
}
