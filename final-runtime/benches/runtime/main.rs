//! `cargo bench -p final-runtime`: the cost of each primitive, per operation.
//!
//! A name says how many threads take part, and on how many carriers.

mod beside_std;
mod cancellation;
mod channels;
mod context;
mod io;
mod locks;
mod task_scopes;
mod threads;
mod timing;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

/// Longer than any wait lasts.
const AGES: Duration = Duration::from_secs(3600);

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = context::values,
        threads::switch, threads::spawn, threads::wake_up, threads::block_on,
        locks::mutex, locks::semaphore, channels::mpsc, channels::select,
        beside_std::sync, io::beside_std, cancellation::limits, task_scopes::policies
}
criterion_main!(benches);
