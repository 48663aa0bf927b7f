//! What is particular to migrating and compact threads. The `every_kind` module runs the
//! other tests on them.

use std::collections::HashSet;
use std::hint::black_box;
use std::io::{ErrorKind, IoSlice, IoSliceMut, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use final_runtime as vt;
use vt::diagnostics::{ThreadState, TracePinned};
use vt::io::Ready;
use vt::os::unix::fs::FileExt;

use crate::every_kind::Kind::{Compact, Migrating};
use crate::harness::*;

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

fn quiet(count: usize) -> vt::RuntimeBuilder {
    carriers(count).trace_pinned(TracePinned::Off)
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
                assert_eq!(missing.unwrap_err().kind(), ErrorKind::NotFound);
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
fn compact_threads_keep_their_frames_and_the_pointers_into_them() {
    fn descend(depth: usize, above: &[usize; 16], seed: usize) -> usize {
        let mine = [seed + depth; 16];
        let address = black_box(&mine).as_ptr();
        vt::yield_now();
        let below = if depth == 0 {
            0
        } else {
            descend(depth - 1, &mine, seed)
        };
        assert_eq!(
            (black_box(&mine).as_ptr(), above),
            (address, &[seed + depth + 1; 16])
        );
        below + 1
    }
    run_on(2, || {
        let threads = (0..200).map(|seed| {
            Compact.spawn(move || descend(seed % 50, &[seed + seed % 50 + 1; 16], seed))
        });
        assert!(
            join_all(threads)
                .into_iter()
                .eq((0..200).map(|seed| seed % 50 + 1))
        );
    });
}

#[test]
fn frames_are_frozen_only_when_another_thread_needs_the_stack() {
    run_on(1, || {
        let moved = || (vt::metrics().bytes_frozen, vt::metrics().bytes_thawed);
        let yields = || {
            let frame = black_box([0u8; 10_000]);
            (0..100).for_each(|_| vt::yield_now());
            black_box(&frame);
        };
        join_all([Compact.spawn(yields), vt::spawn(yields)]);
        assert_eq!(moved(), (0, 0));
        join_all([Compact.spawn(yields), Compact.spawn(yields)]);
        let (frozen, thawed) = moved();
        assert!(
            frozen == thawed && frozen >= 190 * 10_000,
            "{frozen} {thawed}"
        );
    });
}

#[test]
fn compact_threads_need_no_mappings_and_so_no_guard_regions() {
    in_process(&[("VT_STACK_GUARD", "mprotect")], || {
        let threads: Vec<_> = (0..50_000).map(|_| Compact.spawn(vt::park)).collect();
        wait_until(|| vt::metrics().parked_threads == 50_000);
        assert!(vt::metrics().stacks <= 2 * vt::metrics().carriers.len());
        threads.iter().for_each(|thread| thread.thread().unpark());
        join_all(threads);
    })
    .succeeded();
}

#[test]
fn a_compact_thread_can_ask_for_a_larger_stack_and_overflows_like_any() {
    let exit = in_process(&[], || {
        let large = vt::Builder::new().stack_size(8 << 20);
        let deep = Compact.spawn_from(large, || crate::overflow::recurse(3000));
        assert_eq!(deep.unwrap().join().unwrap(), 3000);
        Compact
            .spawn(|| crate::overflow::recurse(3000))
            .join()
            .unwrap();
    })
    .said("overflowed its stack of 256 KiB");
    assert_eq!(exit.status.signal(), Some(libc::SIGABRT));
}

#[test]
fn calls_that_would_lend_a_compact_stack_refuse_or_stay_put() {
    run_on(1, || {
        let lend = || {
            let refusals = [
                catch_unwind(|| vt::scope(|_| ())),
                catch_unwind(|| vt::Handle::current().unwrap().run(|| ())),
            ];
            for refusal in refusals {
                assert!(message(&refusal.unwrap_err()).contains("compact thread"));
            }
            let neighbour = Compact.spawn(|| ());
            assert!(vt::blocking(|| {
                vt::sleep(MOMENT);
                vt::is_virtual() && !neighbour.is_finished()
            }));
        };
        Compact.spawn(lend).join().unwrap();
    });
}

/// Runs `test` on a compact thread, whose stack a neighbour overwrites whenever it parks.
fn with_stack_overwritten(test: impl FnOnce() + Send + 'static) {
    run_on(1, || {
        let thread = Compact.spawn(test);
        let done = Flag::default();
        let stop = done.clone();
        let neighbour = Compact.spawn(move || {
            while !stop.is_raised() {
                let mut frame = [0xAA_u8; 32 << 10];
                black_box(&mut frame);
                vt::yield_now();
                assert!(*black_box(&frame) == [0xAA; 32 << 10]);
            }
        });
        let outcome = thread.join();
        done.raise();
        neighbour.join().unwrap();
        outcome.unwrap();
        assert!(vt::metrics().bytes_frozen > 0);
    });
}

#[test]
fn file_calls_use_paths_and_buffers_that_are_on_a_compact_stack() {
    with_stack_overwritten(|| {
        let (directory, mut name) = (scratch(), [0; 1024]);
        let mut rest = &mut name[..];
        write!(rest, "{}/file", directory.path().display()).unwrap();
        let len = 1024 - rest.len();
        let path = Path::new(str::from_utf8(&name[..len]).unwrap());
        let (ab, cd) = black_box((*b"ab", *b"cd"));

        for _ in 0..20 {
            vt::fs::write(path, ab).unwrap();
            let mut options = vt::fs::File::options();
            let mut file = options.read(true).write(true).open(path).unwrap();
            file.write_at(&cd, 2).unwrap();
            file.seek(std::io::SeekFrom::End(0)).unwrap();
            file.write_all(&ab).unwrap();
            let pieces = [IoSlice::new(&cd), IoSlice::new(b"ef")];
            assert_eq!(file.write_vectored(&pieces).unwrap(), 4);
            file.sync_all().unwrap();

            file.rewind().unwrap();
            let (mut near, mut far, mut last) = ([0; 3], vec![0; 4], [b'-'; 5]);
            let mut pieces = [&mut near[..], &mut far, &mut last].map(IoSliceMut::new);
            assert_eq!(file.read_vectored(&mut pieces).unwrap(), 10);
            assert_eq!([&near[..], &far, &last].concat(), b"abcdabcdef--");

            // No cache is asked for a stream's bytes.
            let mut zeros = vt::fs::File::open("/dev/zero").unwrap();
            zeros.read_exact(&mut near).unwrap();
            zeros.read_exact_at(&mut last, 0).unwrap();
            assert_eq!((near, last), ([0; 3], [0; 5]));

            file.set_len(2 << 20).unwrap();
            assert_eq!(file.read_to_end(&mut far).unwrap(), (2 << 20) - 10);
            assert!(far.starts_with(b"dabc\0"));
            let entry = vt::fs::read_dir(path.parent().unwrap()).unwrap().next();
            assert_eq!(entry.unwrap().unwrap().metadata().unwrap().len(), 2 << 20);
            vt::fs::rename(path, path).unwrap();
        }
        let mut echo = vt::process::Command::new("echo");
        assert_eq!(echo.arg("hi").output().unwrap().stdout, b"hi\n");
    });
}

#[test]
fn messages_wakers_and_cancellations_reach_a_thread_that_is_frozen() {
    static BOUND: vt::ScopedValue<[u8; 64]> = vt::ScopedValue::new();
    with_stack_overwritten(|| {
        let (there, requests) = vt::sync::channel::bounded::<[u8; 64]>(0);
        let (replies, back) = vt::sync::channel::bounded(0);
        let token = vt::CancelToken::new();
        let canceller = token.clone();
        let peer = std::thread::spawn(move || {
            requests
                .iter()
                .take(100)
                .for_each(|it| replies.send(it).unwrap());
            canceller.cancel();
        });
        BOUND.bind([7; 64], || {
            for round in 0..50 {
                there.send([round; 64]).unwrap();
                assert_eq!(back.recv().unwrap(), [round; 64]);
                let mut message = Some(BOUND.get());
                vt::select! { send(there, &mut message) -> sent => sent.unwrap() }
                vt::select! { recv(back) -> reply => assert_eq!(reply.unwrap(), [7; 64]) }
                assert_eq!(
                    vt::block_on(vt::spawn_blocking(move || round)).unwrap(),
                    round
                );
            }
        });
        token.run(|| vt::try_sleep(AGES)).unwrap_err();
        peer.join().unwrap();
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

#[test]
fn a_dump_lists_every_kind() {
    run_on(1, || {
        let threads = [Migrating, Compact, Compact].map(|kind| kind.spawn(vt::park));
        wait_until(|| vt::metrics().parked_threads == 3);
        let dump = vt::dump();
        let parked = dump
            .threads
            .iter()
            .filter(|thread| thread.state == ThreadState::Parked);
        let has_backtraces: Vec<_> = parked.map(|thread| thread.backtrace.is_some()).collect();
        assert_eq!(has_backtraces, [true, false, false]);
        threads.iter().for_each(|thread| thread.thread().unpark());
        assert_eq!(vt::metrics().queued_threads, 3);
        join_all(threads);
    });
}

#[test]
fn every_kind_runs_on_virtual_time() {
    vt::test::run(1, || {
        let started = vt::time::Instant::now();
        join_all([Migrating, Compact, Compact].map(|kind| kind.spawn(|| vt::sleep(AGES))));
        assert_eq!(started.elapsed(), AGES);
    });
}
