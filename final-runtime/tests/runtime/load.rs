//! Large counts, where a lost wake-up or a thread run twice would show.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use final_runtime as vt;
use vt::sync::{Condvar, Mutex, mpsc};

use crate::harness::*;
use crate::kind::Kind;

#[test]
fn skynet_with_a_million_leaves_gives_the_right_sum() {
    ordinary_only!();
    fn skynet(first: u64, leaves: u64) -> u64 {
        if leaves == 1 {
            return first;
        }
        let part = leaves / 10;
        join_all((0..10).map(|i| vt::spawn(move || skynet(first + i * part, part))))
            .iter()
            .sum()
    }
    assert_eq!(run_on(2, || skynet(0, 1_000_000)), 499_999_500_000);
}

#[test]
fn half_a_million_ping_pongs_lose_no_wake_up() {
    let pair = || {
        let ((ping, pinged), (pong, ponged)) = (mpsc::sync_channel(1), mpsc::sync_channel(1));
        vt::spawn(move || pinged.iter().try_for_each(|ball: u32| pong.send(ball + 1)));
        (0..10_000).fold(0, |ball, _| {
            ping.send(ball).unwrap();
            ponged.recv().unwrap()
        })
    };
    let hits = run_on(2, move || join_all((0..50).map(|_| vt::spawn(pair))));
    assert_eq!(hits, [10_000; 50]);
}

#[test]
fn alternating_timed_and_untimed_parks_lose_no_wake_up() {
    const RING: usize = 30;
    const PARKS: usize = 300_000;
    // Many tokens go round a ring, so wake-ups cross carriers while threads are parking.
    let passed = run_on(2, || {
        let threads = std::sync::OnceLock::<Vec<vt::Thread>>::new();
        let tokens: Vec<_> = (0..RING).map(|_| AtomicUsize::new(1)).collect();
        let member = |index: usize| {
            wait_until(|| threads.get().is_some());
            for turn in 0..PARKS / RING {
                while tokens[index]
                    .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
                    .is_err()
                {
                    if turn % 2 == 0 {
                        vt::park()
                    } else {
                        vt::park_timeout(AGES)
                    }
                }
                tokens[(index + 1) % RING].fetch_add(1, SeqCst);
                threads.get().unwrap()[(index + 1) % RING].unpark();
            }
        };
        vt::scope(|scope| {
            let ring = (0..RING).map(|index| scope.spawn(move || member(index)).thread().clone());
            threads.set(ring.collect()).unwrap();
        });
        tokens
            .into_iter()
            .map(AtomicUsize::into_inner)
            .collect::<Vec<_>>()
    });
    assert_eq!(passed, [1; RING]);
}

#[test]
fn a_hundred_thousand_timed_waiters_all_return() {
    ordinary_only!();
    const WAITERS: usize = 100_000;
    /// Kernels without guard regions have room for few more stacks, so the rest are compact.
    const ORDINARY: usize = 20_000;

    fn count_and_wait(count: &(Mutex<usize>, Condvar), goal: usize, step: usize) {
        let mut so_far = count.0.lock().unwrap();
        *so_far += step;
        if step > 0 && *so_far == goal {
            count.1.notify_all();
        }
        let waited = count.1.wait_timeout_while(so_far, AGES, |n| *n < goal);
        assert!(!waited.unwrap().1.timed_out());
    }

    // All wait at once. Then half time out, while the others wait for that.
    fn wait(index: usize) -> usize {
        static ARRIVED: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());
        static TIMED_OUT: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());
        count_and_wait(&ARRIVED, WAITERS, 1);
        if index % 2 == 1 {
            let scattered = Duration::from_micros(index as u64 * 7919 % 50_000);
            let arrived = ARRIVED.0.lock().unwrap();
            let waited = ARRIVED.1.wait_timeout_while(arrived, scattered, |_| true);
            assert!(waited.unwrap().1.timed_out());
        }
        count_and_wait(&TIMED_OUT, WAITERS / 2, index % 2);
        index
    }

    let returned = run_on(2, || {
        join_all((0..WAITERS).map(|index| match index < ORDINARY {
            true => vt::spawn(move || wait(index)),
            false => Kind::Compact.spawn(move || wait(index)),
        }))
    });
    assert!(returned.into_iter().eq(0..WAITERS));
}

#[test]
fn each_thread_runs_once_while_queues_grow_and_are_stolen_from() {
    ordinary_only!();
    const SPAWNERS: usize = 8;
    /// Kernels without guard regions must have room for the stacks of a whole round.
    const EACH: usize = 1000;
    fn round(seed: usize) {
        let runs = &Vec::from_iter((0..SPAWNERS * EACH).map(|_| AtomicU8::new(0)));
        vt::scope(|scope| {
            for spawner in 0..SPAWNERS {
                scope.spawn(move || {
                    let run = |index: usize| scope.spawn(move || runs[index].fetch_add(1, SeqCst));
                    let mut children: Vec<_> = (spawner * EACH..).take(EACH).map(run).collect();
                    // Joiners race thieves for half of them, in no particular order.
                    fastrand::Rng::with_seed((seed + spawner) as u64).shuffle(&mut children);
                    children
                        .into_iter()
                        .step_by(2)
                        .for_each(|child| assert_eq!(child.join().unwrap(), 0));
                });
            }
        });
        assert!(runs.iter().all(|count| count.load(SeqCst) == 1));
    }
    run_on(4, || (0..20).for_each(round));
}
