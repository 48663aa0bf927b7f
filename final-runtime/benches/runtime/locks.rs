//! Taking and releasing locks.

use criterion::Criterion;
use final_runtime::sync::{Mutex, Semaphore};

use crate::timing::{measure, share};

pub(crate) fn mutex(criterion: &mut Criterion) {
    for (threads, carriers) in [(1, 1), (2, 2), (1000, 2)] {
        measure(
            criterion,
            &format!("lock/mutex, {threads} threads"),
            carriers,
            |n| {
                let count = Mutex::new(0);
                let done = share(n, threads, |rounds| {
                    (0..rounds).for_each(|_| *count.lock().unwrap() += 1);
                });
                assert_eq!(count.into_inner().unwrap(), done);
                done
            },
        );
    }
}

pub(crate) fn semaphore(criterion: &mut Criterion) {
    for threads in [1, 64] {
        let name = format!("sync/semaphore of 4, {threads} threads");
        measure(criterion, &name, 2, |n| {
            let semaphore = Semaphore::new(4);
            share(n, threads, |rounds| {
                (0..rounds).for_each(|_| drop(semaphore.acquire()))
            })
        });
    }
}
