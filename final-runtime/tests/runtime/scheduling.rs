//! Placement, stealing and fairness.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::{Mutex, mpsc};

use crate::harness::*;

/// Shows that timers, sockets, new threads and wake-ups from outside all get their turn.
fn do_a_bit_of_everything() {
    let (mut client, mut server) = connected_pair();
    let echo = vt::spawn(move || {
        let mut byte = [0];
        while server.read(&mut byte).unwrap() == 1 {
            server.write_all(&byte).unwrap();
        }
    });
    for byte in 0..10 {
        vt::sleep(MOMENT / 5);
        client.write_all(&[byte]).unwrap();
        let mut reply = [0];
        client.read_exact(&mut reply).unwrap();
        assert_eq!(vt::blocking(|| reply), [byte]);
    }
    drop(client);
    echo.join().unwrap();
}

/// On one carrier, the others make progress while `hog` is called in a loop.
fn assert_shares_the_carrier(hogs: usize, hog: impl Fn() + Send + Sync + 'static) {
    run_on(1, move || {
        let done = Flag::default();
        vt::scope(|scope| {
            for _ in 0..hogs {
                scope.spawn(|| {
                    while !done.is_raised() {
                        hog();
                    }
                });
            }
            do_a_bit_of_everything();
            done.raise();
        });
    });
}

#[test]
fn yield_loops_do_not_starve_sockets_or_timers() {
    assert_shares_the_carrier(1000, vt::yield_now);
}

#[test]
fn a_thread_whose_channel_is_always_ready_yields() {
    assert_shares_the_carrier(1, || {
        let (sender, receiver) = mpsc::channel();
        sender.send(()).unwrap();
        receiver.recv().unwrap();
    });
}

#[test]
fn a_thread_whose_socket_is_always_ready_yields() {
    let (mut client, server) = connected_pair();
    client.write_all(b"x").unwrap();
    assert_shares_the_carrier(1, move || assert_eq!(server.peek(&mut [0]).unwrap(), 1));
}

#[test]
fn a_thread_that_polls_under_a_mutex_yields() {
    let lock = Mutex::new(());
    assert_shares_the_carrier(1, move || drop(lock.lock()));
}

#[test]
fn an_endless_chain_of_joins_is_broken_for_others() {
    assert_shares_the_carrier(3, || {
        vt::spawn(|| vt::spawn(|| ()).join().unwrap())
            .join()
            .unwrap();
    });
}

#[test]
fn threads_that_keep_spawning_their_successors_do_not_starve_residents() {
    fn relay(done: Flag) {
        if !done.is_raised() {
            vt::spawn(move || relay(done));
        }
    }
    run_on(1, || {
        let done = Flag::default();
        relay(done.clone());
        do_a_bit_of_everything();
        done.raise();
    });
}

#[test]
fn a_ping_pong_pair_shares_its_carrier_with_a_third_thread() {
    run_on(1, || {
        let ((ping, pinged), (pong, ponged)) = (mpsc::sync_channel(0), mpsc::sync_channel(0));
        let done = Flag::default();
        vt::scope(|scope| {
            scope.spawn(move || pinged.iter().try_for_each(|()| pong.send(())));
            let done = &done;
            scope.spawn(move || {
                while !done.is_raised() {
                    ping.send(()).unwrap();
                    ponged.recv().unwrap();
                }
            });
            do_a_bit_of_everything();
            done.raise();
        });
    });
}

#[test]
fn a_child_starts_on_another_carrier_while_its_parent_spins() {
    run_on(2, || {
        for _ in 0..20 {
            assert_ne!(spawn_elsewhere(carrier).join().unwrap(), carrier());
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
fn a_blocked_carrier_does_not_hold_up_timers_or_sockets_elsewhere() {
    run_on(2, || {
        let done = Flag::default();
        let signal = done.clone();
        spawn_elsewhere(move || {
            do_a_bit_of_everything();
            signal.raise();
        });
        done.hold_carrier();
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

#[derive(Default)]
struct Gauge {
    now: AtomicUsize,
    peak: AtomicUsize,
}

impl Gauge {
    fn during<T>(&self, f: impl FnOnce() -> T) -> T {
        self.peak
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        let result = f();
        self.now.fetch_sub(1, SeqCst);
        result
    }
}

#[test]
fn a_tree_of_joins_keeps_few_threads_started() {
    fn tree(depth: u32, started: Arc<Gauge>) -> u64 {
        started.during(|| match depth {
            0 => 1,
            _ => {
                let halves = [started.clone(), started.clone()];
                join_all(halves.map(|gauge| vt::spawn(move || tree(depth - 1, gauge))))
                    .iter()
                    .sum()
            }
        })
    }
    let started = Arc::new(Gauge::default());
    let gauge = started.clone();
    assert_eq!(run_on(2, || tree(17, gauge)), 1 << 17);
    // Breadth first, half of the 262,143 threads would be waiting at once.
    assert!(started.peak.load(SeqCst) < 15_000, "{:?}", started.peak);
}

#[test]
fn a_tree_of_scopes_keeps_few_threads_started() {
    fn tree(depth: u32, started: &Gauge) {
        started.during(|| {
            vt::scope(|scope| {
                for _ in 0..depth.min(1) * 2 {
                    scope.spawn(|| tree(depth - 1, started));
                }
            });
        });
    }
    let peak = run_on(2, || {
        let started = Gauge::default();
        tree(17, &started);
        started.peak.into_inner()
    });
    assert!(peak < 15_000, "{peak}");
}
