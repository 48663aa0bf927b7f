//! Where a new thread starts, and how soon.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::mpsc;

use crate::harness::*;

#[test]
fn a_child_starts_on_another_carrier_while_its_parent_spins() {
    run_on(2, || {
        for _ in 0..20 {
            let child = vt::spawn(carrier);
            while !child.is_finished() {
                std::hint::spin_loop();
            }
            assert_ne!(child.join().unwrap(), carrier());
        }
    });
}

#[test]
fn a_carrier_that_is_never_idle_still_takes_that_child() {
    run_on(2, || {
        let done = Flag::default();
        let stop = done.clone();
        let busy = spawn_elsewhere(move || {
            while !stop.is_raised() {
                vt::yield_now();
            }
        });
        spawn_elsewhere(|| ()).join().unwrap();
        done.raise();
        busy.join().unwrap();
    });
}

#[test]
fn long_lived_threads_are_spread_over_the_carriers() {
    let homes = run_with(unwatched(4), || {
        let (arrive, arrived) = mpsc::channel();
        let mut threads = Vec::new();
        // One at a time, as an acceptor would, so that there is never a backlog to steal.
        for _ in 0..1000 {
            let arrive = arrive.clone();
            threads.push(vt::spawn(move || {
                arrive.send(()).unwrap();
                vt::park();
                carrier()
            }));
            arrived.recv().unwrap();
        }
        threads.iter().for_each(|thread| thread.thread().unpark());
        join_all(threads)
    });
    let mut residents = HashMap::<_, usize>::new();
    homes
        .into_iter()
        .for_each(|home| *residents.entry(home).or_default() += 1);
    assert_eq!(residents.len(), 4);
    assert!(
        residents.values().all(|count| (200..=300).contains(count)),
        "{residents:?}"
    );
}

/// The depth of a tree of 262,143 threads. Breadth first, half would be waiting at once.
const DEPTH: u32 = 17;

/// Does a thread's `work`, and fails if many others are part-way through theirs.
fn among_few<T>(started: &AtomicUsize, work: impl FnOnce() -> T) -> T {
    let threads = started.fetch_add(1, SeqCst) + 1;
    assert!(threads < 15_000, "{threads} threads are in progress");
    let _ended = OnDrop(|| _ = started.fetch_sub(1, SeqCst));
    work()
}

#[test]
fn a_tree_of_joins_keeps_few_threads_started() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    fn tree(depth: u32) -> u64 {
        let half = |()| vt::spawn(move || tree(depth - 1));
        among_few(&STARTED, || match depth {
            0 => 1,
            _ => join_all([(); 2].map(half)).iter().sum(),
        })
    }
    assert_eq!(run_on(2, || tree(DEPTH)), 1 << DEPTH);
}

#[test]
fn a_tree_of_scopes_keeps_few_threads_started() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    fn tree(depth: u32) {
        among_few(&STARTED, || {
            vt::scope(|scope| {
                for _ in 0..depth.min(1) * 2 {
                    scope.spawn(|| tree(depth - 1));
                }
            });
        });
    }
    run_on(2, || tree(DEPTH));
}
