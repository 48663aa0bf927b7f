//! Switching, spawning and waking.

use std::hint::black_box;
use std::time::Duration;

use criterion::Criterion;
use final_runtime as vt;

use crate::timing::{measure, runtime, share};

pub(crate) fn switch(criterion: &mut Criterion) {
    for (threads, carriers) in [(2, 1), (1000, 1), (1000, 2)] {
        measure(
            criterion,
            &format!("switch/yield, {threads} threads"),
            carriers,
            |n| {
                share(n, threads, |rounds| {
                    (0..rounds).for_each(|_| vt::yield_now())
                })
            },
        );
    }
}

pub(crate) fn spawn(criterion: &mut Criterion) {
    for (batch, carriers) in [(1, 1), (1, 2), (1000, 1), (1000, 2)] {
        measure(
            criterion,
            &format!("spawn/and join, batches of {batch}"),
            carriers,
            |n| {
                let mut children = Vec::new();
                for _ in 0..n.div_ceil(batch) {
                    children.extend((0..batch).map(|value| vt::spawn(move || value)));
                    let sum: u64 = children.drain(..).map(|child| child.join().unwrap()).sum();
                    assert_eq!(sum, batch * (batch - 1) / 2);
                }
                n.next_multiple_of(batch)
            },
        );
    }
    for carriers in [1, 2] {
        measure(criterion, "spawn/a binary tree", carriers, |n| {
            2 * tree(n) - 1
        });
    }
    let runtime = runtime(2);
    for batch in [1, 1000] {
        let name = format!("spawn/from an OS thread, batches of {batch}, on 2");
        criterion.bench_function(&name, |bencher| {
            bencher.iter(|| {
                let children = Vec::from_iter((0..batch).map(|value| runtime.spawn(move || value)));
                children
                    .into_iter()
                    .map(|child| child.join().unwrap())
                    .sum::<u64>()
            });
        });
    }
}

fn tree(leaves: u64) -> u64 {
    if leaves == 1 {
        return 1;
    }
    let halves = [leaves / 2, leaves - leaves / 2].map(|half| vt::spawn(move || tree(half)));
    halves.into_iter().map(|half| half.join().unwrap()).sum()
}

pub(crate) fn wake_up(criterion: &mut Criterion) {
    for carriers in [1, 2] {
        measure(
            criterion,
            "wake-up/park and unpark, a pair",
            carriers,
            |n| {
                let (me, rounds) = (vt::current(), n.div_ceil(2));
                let partner = vt::spawn(move || {
                    for _ in 0..rounds {
                        vt::park();
                        me.unpark();
                    }
                });
                for _ in 0..rounds {
                    partner.thread().unpark();
                    vt::park();
                }
                partner.join().unwrap();
                rounds * 2
            },
        );
    }
    measure(criterion, "wake-up/sleep 1 ms, 10000 threads", 2, |n| {
        let nap = |_| vt::sleep(Duration::from_millis(1));
        share(n.max(500_000), 10_000, |rounds| (0..rounds).for_each(nap))
    });
    for threads in [1, 100] {
        measure(
            criterion,
            &format!("wake-up/blocking call, {threads} threads"),
            2,
            |n| {
                share(n, threads, |rounds| {
                    (0..rounds)
                        .for_each(|round| assert_eq!(vt::blocking(|| black_box(round)), round));
                })
            },
        );
    }
}

pub(crate) fn block_on(criterion: &mut Criterion) {
    for threads in [1, 64] {
        let name = format!("sync/block_on, {threads} threads");
        measure(criterion, &name, 2, |n| {
            share(n, threads, |rounds| {
                (0..rounds).for_each(|round| _ = black_box(vt::block_on(async { round })));
            })
        });
    }
}
