//! Spreads jobs over the processors.

use std::num::NonZero;
use std::sync::Mutex;
use std::thread;

/// Maps `items` in order. There are more workers than processors, because a job
/// that waits for a deadlock to show itself uses none.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let workers = thread::available_parallelism().map_or(1, NonZero::get) + 2;
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().expect("no holder panics").next();
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    *result = Some(job(item));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}
