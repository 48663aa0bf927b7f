//! Timing work that does many operations at once.

use std::time::{Duration, Instant};

use criterion::Criterion;
use final_runtime as vt;

/// The time for `wanted` operations. `work` does about as many as it is asked to, and
/// returns the exact number.
pub(crate) fn time_for(wanted: u64, work: impl FnOnce(u64) -> u64) -> Duration {
    let started = Instant::now();
    let done = work(wanted);
    started.elapsed().mul_f64(wanted as f64 / done as f64)
}

pub(crate) fn runtime(carriers: usize) -> vt::Runtime {
    vt::Runtime::builder()
        .parallelism(carriers)
        .build()
        .unwrap()
}

/// Times `work`, as [`time_for`] does, from inside a virtual thread.
pub(crate) fn measure(
    criterion: &mut Criterion,
    name: &str,
    carriers: usize,
    work: impl Fn(u64) -> u64 + Sync,
) {
    criterion.bench_function(&format!("{name}, on {carriers}"), |bencher| {
        let runtime = runtime(carriers);
        bencher.iter_custom(|wanted| runtime.run(|| time_for(wanted, &work)));
    });
}

/// Times `batch`, which does `size` operations.
pub(crate) fn in_batches(
    criterion: &mut Criterion,
    name: &str,
    size: u64,
    batch: impl Fn(u64) + Sync,
) {
    measure(criterion, &format!("{name}, batches of {size}"), 1, |n| {
        (0..n.div_ceil(size)).for_each(|_| batch(size));
        n.next_multiple_of(size)
    });
}

/// Shares `operations` among `threads` threads, and returns how many they did.
pub(crate) fn share(operations: u64, threads: u64, each: impl Fn(u64) + Sync) -> u64 {
    let rounds = operations.div_ceil(threads);
    vt::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| each(rounds));
        }
    });
    rounds * threads
}
