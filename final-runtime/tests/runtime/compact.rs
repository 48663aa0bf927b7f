//! What is particular to compact threads. `every_kind` runs the other tests on them.

use std::hint::black_box;
use std::io::{IoSlice, IoSliceMut, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use final_runtime as vt;
use vt::os::unix::fs::FileExt;

use crate::harness::*;
use crate::kind::Kind::Compact;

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
    ordinary_only!();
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
            frozen == thawed && frozen >= 190 * (10_000 - 512),
            "{frozen} {thawed}"
        );
    });
}

#[test]
fn compact_threads_need_no_mappings_and_so_no_guard_regions() {
    ordinary_only!();
    in_process(&[("VT_STACK_GUARD", "mprotect")], || {
        // A second carrier could steal a thread, and hold its run stack just when a new thread needs
        // one. That makes another, so the count would depend on timing.
        run_on(1, || {
            let threads: Vec<_> = (0..50_000).map(|_| Compact.spawn(vt::park)).collect();
            wait_until(|| vt::metrics().parked_threads == 50_000);
            // This thread's own, a run stack, and the carrier's stack for signals.
            assert_eq!(vt::metrics().stacks, 3);
            threads.iter().for_each(|thread| thread.thread().unpark());
            join_all(threads);
        });
    })
    .succeeded();
}

#[test]
fn a_compact_thread_can_ask_for_a_larger_stack_and_overflows_like_any() {
    ordinary_only!();
    let exit = in_process(&[], || {
        let large = vt::Builder::new().stack_size(8 << 20);
        let deep = Compact.spawn_from(large, || recurse(3000));
        assert_eq!(deep.unwrap().join().unwrap(), 3000);
        Compact.spawn(|| recurse(3000)).join().unwrap();
    })
    .said("overflowed its stack of 2048 KiB");
    assert_eq!(exit.status.signal(), Some(libc::SIGABRT));
}

#[test]
fn calls_that_would_lend_a_compact_stack_refuse_or_stay_put() {
    ordinary_only!();
    run_on(1, || {
        let lend = || {
            let refusals = [
                panic_of(|| vt::scope(|_| ())),
                panic_of(|| vt::Handle::current().unwrap().run(|| ())),
            ];
            for refusal in refusals {
                assert!(refusal.contains("compact thread"));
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
    ordinary_only!();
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
    ordinary_only!();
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
        token.run(|| vt::sleep_cancellable(AGES)).unwrap_err();
        peer.join().unwrap();
    });
}
