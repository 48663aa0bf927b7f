//! Any thread that is ready can run on any carrier.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;

use crate::harness::*;

#[test]
fn a_child_starts_on_another_carrier_while_its_parent_spins() {
    run_on(2, || {
        for _ in 0..20 {
            let (child, own) = (vt::spawn(carrier), carrier());
            while !child.is_finished() {
                std::hint::spin_loop();
            }
            assert_ne!(child.join().unwrap(), own);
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
fn a_thread_that_was_woken_runs_on_another_carrier_while_its_waker_spins() {
    run_on(2, || {
        for _ in 0..20 {
            let sleeper = vt::spawn(vt::park);
            wait_until(|| vt::metrics().parked_threads == 1);
            // A run of short turns makes the scheduler expect that this one is short too.
            (0..1000).for_each(|_| vt::yield_now());
            sleeper.thread().unpark();
            while !sleeper.is_finished() {
                std::hint::spin_loop();
            }
        }
    });
}

/// The workers all start on one carrier, among many idle threads. Each then works until it has
/// seen that some worker has run on every carrier.
#[test]
fn a_pool_of_workers_spreads_over_the_carriers_wherever_it_started() {
    ordinary_only!();
    ordinary_only!();
    run_on(2, || {
        let (release, seen) = (Flag::default(), vt::sync::Mutex::new(HashSet::new()));
        let held = release.clone();
        let (idle_sender, idle) = vt::sync::channel::unbounded::<()>();
        let (job_sender, jobs) = vt::sync::channel::unbounded::<()>();
        spawn_elsewhere(move || held.hold_carrier());
        vt::scope(|scope| {
            (0..1000).for_each(|_| drop(scope.spawn(|| idle.recv())));
            let work = || {
                jobs.recv().unwrap_err();
                while seen.lock().unwrap().len() < 2 {
                    vt::yield_now();
                    let mut seen = seen.lock().unwrap();
                    seen.insert(carrier());
                }
            };
            let workers: Vec<_> = (0..16).map(|_| scope.spawn(work)).collect();
            wait_until(|| vt::metrics().parked_threads == 1016);
            release.raise();
            drop(job_sender);
            workers
                .into_iter()
                .for_each(|worker| worker.join().unwrap());
            drop(idle_sender);
        });
    });
}

#[test]
fn a_yield_lets_every_thread_that_is_ready_run_first() {
    ordinary_only!();
    run_on(1, || {
        let woken: Vec<_> = (0..20).map(|_| vt::spawn(vt::park)).collect();
        wait_until(|| vt::metrics().parked_threads == 20);
        woken.iter().for_each(|thread| thread.thread().unpark());
        let new: Vec<_> = (0..5).map(|_| vt::spawn(|| ())).collect();
        vt::yield_now();
        let waiting = woken
            .iter()
            .chain(&new)
            .filter(|thread| !thread.is_finished());
        assert_eq!(waiting.count(), 0);
    });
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
    ordinary_only!();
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
    ordinary_only!();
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
