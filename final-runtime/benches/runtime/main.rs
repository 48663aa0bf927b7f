//! `cargo bench -p final-runtime`: the cost of each primitive, per operation.
//!
//! A name says how many threads take part, and on how many carriers.

mod beside_std;
mod cancellation;
mod channels;
mod context;
mod io;
mod locks;
mod threads;

use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use final_runtime as vt;

/// Times `work`, which does about as many operations as it is asked to and returns the
/// exact number, from inside a virtual thread.
fn measure(
    criterion: &mut Criterion,
    name: &str,
    carriers: usize,
    work: impl Fn(u64) -> u64 + Sync,
) {
    criterion.bench_function(&format!("{name}, on {carriers}"), |bencher| {
        let runtime = vt::Runtime::builder()
            .parallelism(carriers)
            .build()
            .unwrap();
        bencher.iter_custom(|wanted| {
            runtime.run(|| {
                let started = Instant::now();
                let done = work(wanted);
                started.elapsed().mul_f64(wanted as f64 / done as f64)
            })
        });
    });
}

/// Shares `operations` among `threads` threads, and returns how many they did.
fn share(operations: u64, threads: u64, each: impl Fn(u64) + Sync) -> u64 {
    let rounds = operations.div_ceil(threads);
    vt::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| each(rounds));
        }
    });
    rounds * threads
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = context::values, threads::switch, threads::spawn, threads::wake_up, locks::mutex, channels::mpsc,
        beside_std::sync, beside_std::only_ours,
        io::beside_std, cancellation::limits, cancellation::task_scopes
}
criterion_main!(benches);
