//! What is particular to migrating threads. `every_kind` runs the other tests on them.

use std::collections::HashSet;
use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use final_runtime as vt;
use vt::io::Ready;

use crate::harness::*;
use crate::kind::Kind::Migrating;

/// Returns on another carrier than it was called on, by sticking a resident on this one.
fn move_on(release: &Flag) {
    let from = carrier();
    while carrier() == from {
        let release = release.clone();
        vt::spawn(move || {
            if carrier() == from {
                release.hold_carrier();
            }
        });
        vt::sleep(MOMENT / 5);
    }
}

#[test]
fn current_is_always_right_on_threads_that_migrate_under_load() {
    run_on(4, || {
        let wander = || {
            let (me, mut visited) = (vt::current().id(), Vec::new());
            for turn in 0.. {
                match turn % 16 {
                    0 => vt::sleep(Duration::from_micros(100)),
                    1 => vt::blocking(|| ()),
                    _ => vt::yield_now(),
                }
                assert!(vt::current().id() == me && vt::is_virtual());
                visited.push(carrier());
                visited.dedup();
                if turn >= 500 && visited.len() >= 3 {
                    break;
                }
            }
            me
        };
        let threads: Vec<_> = (0..100).map(|_| Migrating.spawn(wander)).collect();
        let ids: Vec<_> = threads.iter().map(|thread| thread.thread().id()).collect();
        assert_eq!(join_all(threads), ids);
        wait_until(|| {
            vt::metrics()
                .carriers
                .iter()
                .map(|c| c.residents)
                .sum::<usize>()
                == 1
        });
    });
}

#[test]
fn locals_scoped_values_and_a_panic_in_flight_follow_a_migrating_thread() {
    vt::local!(static MINE: std::cell::Cell<u32> = std::cell::Cell::new(0));
    static BOUND: vt::ScopedValue<u32> = vt::ScopedValue::new();
    with_deadline(|| {
        let (runtime, release) = (quiet(2).build().unwrap(), Flag::default());
        let stick = release.clone();
        let travel = move || {
            MINE.set(1);
            BOUND.bind(2, || {
                let _moves_while_unwinding = OnDrop(|| {
                    move_on(&stick);
                    assert!(vt::panicking() && MINE.get() == 1 && BOUND.get() == 2);
                });
                unwind("on the road");
            })
        };
        let outcome = runtime.run(|| Migrating.spawn(travel)).join();
        assert_eq!(message(&outcome.unwrap_err()), "on the road");
        release.raise();
        // Neither carrier is left with a count.
        let mut seen = HashSet::new();
        while seen.len() < 2 {
            let look = || (carrier(), vt::panicking());
            let both = runtime.run(|| [look(), spawn_elsewhere(look).join().unwrap()]);
            assert!(both.iter().all(|(_, panicking)| !panicking));
            seen.extend(both.map(|(carrier, _)| carrier));
        }
    });
}

#[test]
fn a_migrating_threads_timer_and_socket_work_while_its_last_carrier_is_stuck() {
    with_deadline(|| {
        // With one carrier, the only way on is a spare.
        let runtime = quiet(1).max_carriers(2).build().unwrap();
        let ((mut client, mut server), release) = (connected_pair(), Flag::default());
        let (reader, sleeper) = runtime.run(|| {
            let reader = Migrating.spawn(move || server.read(&mut [0; 8]).unwrap());
            let sleeper = Migrating.spawn(|| vt::sleep(40 * MOMENT));
            let held = release.clone();
            vt::spawn(move || held.hold_carrier());
            (reader, sleeper)
        });
        sleeper.join().unwrap();
        client.write_all(b"wake").unwrap();
        assert_eq!(reader.join().unwrap(), 4);
        release.raise();
        wait_until(|| runtime.metrics().carriers.len() == 1);
    });
}

#[test]
fn a_migrating_reader_does_not_depend_on_a_spare_that_has_exited() {
    with_deadline(|| {
        let runtime = quiet(1).max_carriers(2).build().unwrap();
        let ((mut client, mut server), release) = (connected_pair(), Flag::default());
        stick_a_carrier(&runtime, &release);
        let reader = runtime.run(|| Migrating.spawn(move || server.read(&mut [0; 8]).unwrap()));
        wait_until(|| runtime.metrics().parked_threads == 1);
        release.raise();
        // A wake-up for no reason moves it, and lets the spare go.
        wait_until(|| {
            reader.thread().unpark();
            runtime.metrics().carriers.len() == 1
        });
        client.write_all(b"wake").unwrap();
        assert_eq!(reader.join().unwrap(), 4);
    });
}

#[test]
fn a_migrating_thread_sees_its_own_errno() {
    run_on(4, || {
        let echo = || {
            let (mut client, mut server) = connected_pair();
            let peer =
                Migrating.spawn(move || std::io::copy(&mut server.try_clone()?, &mut server));
            for round in 0..300u32 {
                client.write_all(&round.to_le_bytes()).unwrap();
                client.read_exact(&mut [0; 4]).unwrap();
                // Leaves another error behind on this carrier.
                let missing = vt::fs::metadata("/no/such/file");
                assert_eq!(error_kind(missing), ErrorKind::NotFound);
            }
            drop(client);
            assert_eq!(peer.join().unwrap().unwrap(), 1200);
        };
        join_all((0..16).map(|_| Migrating.spawn(echo)));
    });
}

#[test]
fn busy_migrating_threads_do_not_crowd_out_a_resident() {
    run_on(1, || {
        let (done, turns) = (Flag::default(), Arc::new(vt::sync::Mutex::new(0)));
        let (stop, counted) = (done.clone(), turns.clone());
        let migrant = Migrating.spawn(move || {
            while !stop.is_raised() {
                *counted.lock().unwrap() += 1;
                vt::yield_now();
            }
        });
        (0..100).for_each(|_| vt::yield_now());
        done.raise();
        migrant.join().unwrap();
        assert!((90..=110).contains(&*turns.lock().unwrap()), "{turns:?}");
    });
}

#[test]
fn no_wait_of_a_migrating_thread_is_held_up_by_its_stuck_carrier() {
    with_deadline(|| {
        let runtime = quiet(1).max_carriers(2).build().unwrap();
        let [(mut first, selected), (mut second, awaited)] = [(); 2].map(|()| connected_pair());
        let (sender, receiver) = vt::sync::channel::bounded(0);
        let (input, end_of_input) = vt::io::pipe().unwrap();
        let mut cat = vt::process::Command::new("cat")
            .stdin(input)
            .spawn()
            .unwrap();
        let (token, job, release) = (vt::CancelToken::new(), Flag::default(), Flag::default());
        let (heard, until) = (token.clone(), job.clone());
        let waits: [Box<dyn FnOnce() + Send>; 6] = [
            Box::new(move || vt::select! { readable(selected) -> ready => ready.unwrap() }),
            Box::new(move || {
                vt::block_on(std::future::poll_fn(|context| {
                    awaited.poll_readable(context)
                }))
                .unwrap()
            }),
            Box::new(move || receiver.recv().unwrap()),
            Box::new(move || assert!(cat.wait().unwrap().success())),
            Box::new(move || assert!(heard.run(|| vt::try_sleep(AGES)).is_err())),
            Box::new(move || vt::blocking(|| until.hold_carrier())),
        ];
        let waiters = runtime.run(|| waits.map(|wait| Migrating.spawn(wait)));
        wait_until(|| runtime.metrics().parked_threads == waiters.len());
        stick_a_carrier(&runtime, &release);

        first.write_all(b"x").unwrap();
        second.write_all(b"x").unwrap();
        sender.send(()).unwrap();
        drop(end_of_input);
        token.cancel();
        job.raise();
        join_all(waiters);
        release.raise();
    });
}

#[test]
fn guards_and_a_cancel_token_follow_a_migrating_thread() {
    with_deadline(|| {
        let (runtime, release) = (quiet(2).build().unwrap(), Flag::default());
        let stick = release.clone();
        let travel = move || {
            let (mutex, lock) = (vt::sync::Mutex::new(()), vt::sync::RwLock::new(()));
            let token = vt::CancelToken::new();
            token.run(|| {
                let guards = (mutex.lock(), lock.write(), vt::io::stderr().lock());
                move_on(&stick);
                // The lock still knows its holder.
                vt::io::stderr().flush().unwrap();
                drop(guards);
                token.cancel();
                vt::try_sleep(AGES).unwrap_err();
            });
            assert!(mutex.try_lock().is_ok() && lock.try_write().is_ok());
        };
        runtime.run(|| Migrating.spawn(travel)).join().unwrap();
        release.raise();
    });
}

#[test]
#[cfg(feature = "tracing")]
fn a_span_follows_a_migrating_thread_and_reaches_its_children() {
    #[inline(never)]
    fn current() -> Option<tracing::Id> {
        tracing::Span::current().id()
    }
    #[inline(never)]
    fn new_span() -> tracing::Span {
        tracing::info_span!("journey")
    }
    in_process(&[], || {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
        let (runtime, release) = (quiet(2).build().unwrap(), Flag::default());
        let stick = release.clone();
        let travel = move || {
            let span = new_span();
            span.in_scope(|| {
                move_on(&stick);
                assert!(current().is_some() && current() == span.id());
                assert_eq!(Migrating.spawn(current).join().unwrap(), span.id());
            });
            assert_eq!(current(), None);
        };
        runtime.run(|| Migrating.spawn(travel)).join().unwrap();
        release.raise();
    })
    .succeeded();
}
