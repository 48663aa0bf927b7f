//! Placement, stealing and fairness.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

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
fn a_ready_socket_is_served_before_a_full_queue_of_yielders_has_come_round() {
    const YIELDERS: usize = 1000;
    run_on(1, || {
        let (mut near, far) = vt::net::unix::UnixStream::pair().unwrap();
        let (turns, due) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        let done = Flag::default();
        let take_turns = || {
            while !done.is_raised() {
                if turns.fetch_add(1, SeqCst) == due.load(SeqCst) {
                    (&far).write_all(b"x").unwrap();
                }
                // The carrier polls by the clock. With turns of a least length, that is
                // after a bounded number of them, however slow the machine is.
                let began = Instant::now();
                while began.elapsed() < Duration::from_micros(20) {}
                vt::yield_now();
            }
        };
        vt::scope(|scope| {
            let _stop = OnDrop(|| done.raise());
            (0..YIELDERS).for_each(|_| drop(scope.spawn(take_turns)));
            wait_until(|| vt::metrics().carriers[0].residents > YIELDERS);
            for round in 0..20 {
                let written_at = turns.load(SeqCst) + YIELDERS / 2 + round * 37;
                due.store(written_at, SeqCst);
                near.read_exact(&mut [0]).unwrap();
                let latency = turns.load(SeqCst) - written_at;
                assert!(latency < YIELDERS / 4, "{latency} turns");
            }
        });
    });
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
#[cfg(target_os = "linux")]
fn idle_carriers_stay_asleep_while_a_pair_and_a_third_thread_share_another() {
    const EXCHANGES: usize = 20_000;

    /// How often the carriers other than the caller's have gone to sleep.
    fn others_sleeps() -> usize {
        let mine = std::fs::read_to_string("/proc/thread-self/comm").unwrap();
        let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let statuses = tasks.flat_map(|task| std::fs::read_to_string(task.path().join("status")));
        let others = statuses.filter(|it| it.contains("vt-carrier-") && !it.contains(&mine));
        let sleeps = others.map(|status| status_field(&status, "voluntary_ctxt_switches"));
        let sleeps = Vec::from_iter(sleeps);
        assert_eq!(sleeps.len(), 3);
        sleeps.iter().sum()
    }

    /// Runs `f` on a thread of the caller's carrier. Those that start elsewhere wait, so
    /// that placement soon prefers this one.
    fn spawn_here(f: impl FnOnce() + Send + 'static) {
        let (home, mut candidates) = (carrier(), Vec::new());
        loop {
            let (order, ordered) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
            let (report, reported) = mpsc::channel();
            vt::spawn(move || {
                report.send(carrier()).unwrap();
                ordered.recv().map(|f| f())
            });
            if reported.recv().unwrap() == home {
                return order.send(Box::new(f)).unwrap();
            }
            candidates.push(order);
        }
    }

    let test = || {
        static THIRDS_TURNS: AtomicUsize = AtomicUsize::new(0);
        let ((ping, pinged), (pong, ponged)) = (mpsc::sync_channel(0), mpsc::sync_channel(0));
        spawn_here(move || pinged.iter().for_each(|()| pong.send(()).unwrap()));
        spawn_here(|| {
            loop {
                THIRDS_TURNS.fetch_add(1, SeqCst);
                vt::sleep(MOMENT / 5);
            }
        });
        wait_until(|| vt::metrics().live_threads == 3);

        // A carrier also naps while it waits for a lock whose holder the OS has put aside. That
        // passes, and being woken by the three would not.
        wait_until(|| {
            let (sleeps, turns) = (others_sleeps(), THIRDS_TURNS.load(SeqCst));
            let mut exchanges = 0;
            while exchanges < EXCHANGES || THIRDS_TURNS.load(SeqCst) < turns + 200 {
                ping.send(()).unwrap();
                ponged.recv().unwrap();
                exchanges += 1;
            }
            // Each wakes a few times to give back the stacks that it no longer needs.
            others_sleeps() - sleeps < 100
        });
    };
    in_process(&[], move || run_on(4, test)).succeeded();
}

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
