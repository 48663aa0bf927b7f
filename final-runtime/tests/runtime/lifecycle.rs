//! Starting and dropping runtimes.

use std::cell::Cell;
use std::sync::mpsc;

use final_runtime as vt;

use crate::harness::*;

#[test]
fn threads_run_on_after_their_runtime_is_dropped_and_then_the_carriers_exit() {
    thread_local!(static EXIT: Cell<Option<mpsc::Sender<()>>> = const { Cell::new(None) });
    with_deadline(|| {
        let (runtime, go) = (carriers(2).build().unwrap(), Flag::default());
        let ((alive, exited), start) = (mpsc::channel(), go.clone());
        let survivor = runtime.spawn(move || {
            EXIT.set(Some(alive));
            start.wait();
            vt::blocking(|| vt::spawn(|| 9).join().unwrap())
        });
        drop(runtime);
        assert_eq!(
            exited.recv_timeout(MOMENT),
            Err(mpsc::RecvTimeoutError::Timeout)
        );
        go.raise();
        assert_eq!(survivor.join().unwrap(), 9);
        assert!(exited.recv().is_err());
    });
}

#[test]
fn a_runtime_may_be_dropped_by_its_own_thread() {
    with_deadline(|| {
        let runtime = carriers(1).build().unwrap();
        let handle = runtime.handle().clone();
        handle.spawn(move || drop(runtime)).join().unwrap();
    });
}

#[test]
fn spawning_on_a_runtime_that_has_stopped_is_an_error() {
    let handle = carriers(1).build().unwrap().handle().clone();
    let error = vt::Builder::new().spawn_on(&handle, || ()).unwrap_err();
    assert!(error.to_string().contains("shut down"), "{error}");
}

#[test]
fn a_spawn_that_races_the_drop_either_runs_or_is_refused() {
    with_deadline(|| {
        for _ in 0..100 {
            let runtime = carriers(2).build().unwrap();
            let handle = runtime.handle().clone();
            let spawner = std::thread::spawn(move || {
                while let Ok(thread) = vt::Builder::new().spawn_on(&handle, || 1) {
                    assert_eq!(thread.join().unwrap(), 1);
                    std::thread::sleep(MOMENT / 50);
                }
            });
            drop(runtime);
            spawner.join().unwrap();
        }
    });
}

#[test]
fn a_joiner_does_not_run_another_runtimes_thread() {
    ordinary_only!();
    run_on(1, || {
        let other = carriers(1).build().unwrap();
        let theirs = other.run(carrier);
        assert_ne!(theirs, carrier());
        assert!((0..200).all(|_| other.run(carrier) == theirs));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn dropped_runtimes_leave_no_threads_descriptors_or_stacks() {
    ordinary_only!();
    // glibc keeps 64 MiB of addresses for each thread that there ever was at once.
    in_process(&[("MALLOC_ARENA_MAX", "1")], || {
        let use_a_runtime = || {
            carriers(3).stack_size(64 << 20).build().unwrap().run(|| {
                let (client, server) = connected_pair();
                client.set_read_timeout(Some(MOMENT / 5)).unwrap();
                client.peek(&mut [0]).unwrap_err();
                join_all((0..50).map(|_| vt::spawn(|| vt::blocking(|| ()))));
                drop(server);
            });
        };
        let before = (process_status("Threads"), open_descriptors());
        (0..30).for_each(|_| use_a_runtime());
        wait_until(|| (process_status("Threads"), open_descriptors()) == before);
        // Each runtime mapped 3 GiB of stacks.
        wait_until(|| process_status("VmSize") < 2 << 20);
    })
    .succeeded();
}
