//! Plumbing shared by the chapters' demos and tests. No part of a runtime is here.

mod scene;

use std::panic;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

pub use scene::{Output, Scene, play};

/// How much of this process is in physical memory, page tables aside.
pub fn resident_bytes() -> usize {
    let stats = memory_stats::memory_stats();
    stats.expect("cannot read this process's memory use").physical_mem
}

/// Raises the soft limit on descriptors, and returns how many of the `wanted`
/// loopback connections fit under it. Says why on stderr if that is not all.
pub fn room_for_connections(wanted: usize) -> usize {
    const RESERVED: u64 = 64;
    let limit = rlimit::increase_nofile_limit(2 * wanted as u64 + RESERVED)
        .expect("cannot raise the limit on open descriptors");
    let room = wanted.min(limit.saturating_sub(RESERVED) as usize / 2);
    if room < wanted {
        eprintln!(
            "only {room} of {wanted} connections fit: each takes two descriptors, \
             and the hard limit (`ulimit -Hn`) is {limit}"
        );
    }
    room
}

/// Keeps the OS thread busy, as a long calculation would.
pub fn compute_for(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {}
}

/// The mean time of one call of `step`, in nanoseconds, in the best of five batches.
pub fn nanos_per_call(calls: u32, mut step: impl FnMut()) -> f64 {
    let batches = (0..5).map(|_| {
        let start = Instant::now();
        (0..calls).for_each(|_| step());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(calls)
    });
    batches.fold(f64::INFINITY, f64::min)
}

/// Runs `work` on a new OS thread, which is abandoned if it outlasts `patience`.
pub fn give_up_after<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let worker = thread::spawn(move || drop(sender.send(work())));
    match receiver.recv_timeout(patience) {
        Ok(value) => Some(value),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => {
            panic::resume_unwind(worker.join().expect_err("it sent nothing"))
        }
    }
}

/// Runs a test, and turns a hang into a failure.
pub fn must_finish<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    give_up_after(Duration::from_secs(120), test).expect("the test hung")
}
