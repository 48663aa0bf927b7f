//! A stuck carrier strands its residents, and nothing else.

use std::sync::Arc;

use final_runtime as vt;
use vt::sync::{Mutex, RwLock, mpsc};

use crate::harness::*;

#[test]
fn a_spare_starts_new_work_and_drains_when_the_stall_clears() {
    with_deadline(|| {
        let runtime = quiet(2).max_carriers(3).build().unwrap();
        let release = Flag::default();
        (0..2).for_each(|_| drop(stick_a_carrier(&runtime, &release)));
        let spare = runtime.run(carrier);
        let (go, wait) = mpsc::channel();
        let resident = runtime.spawn(move || {
            wait.recv().unwrap();
            // The watchdog dismisses the spare at its next tick, which nothing announces.
            let childs_home = || vt::spawn(carrier).join().unwrap();
            wait_until(|| (0..50).all(|_| childs_home() != spare));
            carrier()
        });
        wait_until(|| runtime.metrics().parked_threads == 1);
        assert!(runtime.metrics().carriers[2].is_spare);

        release.raise();
        wait_until(|| (0..50).all(|_| runtime.run(carrier) != spare));
        go.send(()).unwrap();
        assert_eq!(resident.join().unwrap(), spare);
        wait_until(|| runtime.metrics().carriers.len() == 2);
        wait_until(|| runtime.metrics().live_threads == 0);
    });
}

#[test]
fn a_parent_that_spins_on_the_only_carrier_does_not_keep_its_child_from_starting() {
    with_deadline(|| {
        quiet(1).max_carriers(2).build().unwrap().run(|| {
            let started = Flag::default();
            let signal = started.clone();
            vt::spawn(move || signal.raise());
            while !started.is_raised() {
                std::hint::spin_loop();
            }
        });
    });
}

#[test]
fn spares_start_only_for_waiting_work_and_stop_at_max_carriers() {
    with_deadline(|| {
        let runtime = quiet(1).max_carriers(3).build().unwrap();
        let release = Flag::default();
        for count in 1..=3 {
            stick_a_carrier(&runtime, &release);
            vt::sleep(10 * MOMENT);
            assert_eq!(runtime.metrics().carriers.len(), count);
        }
        let late = runtime.spawn(|| ()).join_timeout(20 * MOMENT).unwrap_err();
        assert_eq!(runtime.metrics().carriers.len(), 3);
        release.raise();
        late.join().unwrap();
    });
}

#[test]
fn threads_placed_on_a_carrier_that_then_sticks_start_elsewhere() {
    with_deadline(|| {
        let (runtime, release) = (quiet(2).build().unwrap(), Flag::default());
        let held = release.clone();
        runtime.run(|| {
            spawn_elsewhere(move || held.hold_carrier());
            // This carrier soon has more residents, and forwards some.
            join_all((0..100).map(|_| vt::spawn(|| vt::sleep(MOMENT))))
        });
        release.raise();
    });
}

/// The first in a line lives on a carrier that sticks just as `open` calls it. A thread on
/// another runtime and an OS thread, behind it, get through all the same.
fn assert_line_moves_past_a_stranded_waiter(
    pass: impl Fn() + Clone + Send + 'static,
    open: impl FnOnce() + Send + 'static,
) {
    with_deadline(|| {
        let [stuck, healthy] = [(); 2].map(|()| quiet(1).build().unwrap());
        let release = Flag::default();
        let stranded = stuck.spawn(pass.clone());
        wait_until(|| stuck.metrics().parked_threads == 1);
        let elsewhere = healthy.spawn(pass.clone());
        wait_until(|| healthy.metrics().parked_threads == 1);
        let outsider = std::thread::spawn(pass);
        vt::sleep(MOMENT);

        let held = release.clone();
        stuck.spawn(move || {
            open();
            held.hold_carrier();
        });
        elsewhere.join().unwrap();
        outsider.join().unwrap();
        assert!(!stranded.is_finished());
        release.raise();
        stranded.join().unwrap();
    });
}

#[test]
fn a_stall_does_not_spread_through_a_semaphore() {
    static PERMITS: vt::sync::Semaphore = vt::sync::Semaphore::new(0);
    assert_line_moves_past_a_stranded_waiter(|| drop(PERMITS.acquire()), || PERMITS.add_permits(1));
}

#[test]
fn a_stall_does_not_spread_through_a_select() {
    let (sender, receiver) = vt::sync::channel::unbounded();
    let pass = move || vt::select! { recv(receiver) -> message => message.unwrap() };
    let open = move || (0..3).for_each(|_| sender.send(()).unwrap());
    assert_line_moves_past_a_stranded_waiter(pass, open);
}

/// Takes a lock on an OS thread, which keeps it until the result is called.
fn hold<G>(lock: impl FnOnce() -> G + Send + 'static) -> impl FnOnce() + Send + 'static {
    let ((unlock, told), locked) = (mpsc::channel(), Flag::default());
    let announce = locked.clone();
    let holder = std::thread::spawn(move || {
        let _guard = lock();
        announce.raise();
        told.recv().unwrap();
    });
    locked.wait();
    move || {
        unlock.send(()).unwrap();
        holder.join().unwrap();
    }
}

#[test]
fn a_stall_does_not_spread_through_a_mutex() {
    static LOCK: Mutex<()> = Mutex::new(());
    assert_line_moves_past_a_stranded_waiter(|| drop(LOCK.lock()), hold(|| LOCK.lock()));
}

#[test]
fn a_stall_does_not_spread_through_a_writer_that_waits_for_readers() {
    static LOCK: RwLock<()> = RwLock::new(());
    assert_line_moves_past_a_stranded_waiter(|| drop(LOCK.write()), hold(|| LOCK.read()));
}

#[test]
fn a_stall_does_not_spread_through_a_writer_that_is_stranded_before_its_turn() {
    static LOCK: RwLock<()> = RwLock::new(());
    with_deadline(|| {
        let (runtime, release) = (quiet(1).build().unwrap(), Flag::default());
        let first = LOCK.read();
        let stranded = runtime.spawn(|| drop(LOCK.write()));
        wait_until(|| runtime.metrics().parked_threads == 1);
        stick_a_carrier(&runtime, &release);
        drop(first);
        assert!(LOCK.try_read().is_ok());
        release.raise();
        stranded.join().unwrap();
    });
}

#[test]
fn a_stall_does_not_spread_through_a_channel() {
    let (sender, receiver) = mpsc::sync_channel(3);
    (0..3).for_each(|_| sender.send(()).unwrap());
    let receiver = Arc::new(std::sync::Mutex::new(receiver));
    let emptied = receiver.clone();
    let open = move || assert_eq!(emptied.lock().unwrap().try_iter().take(3).count(), 3);
    assert_line_moves_past_a_stranded_waiter(move || sender.send(()).unwrap(), open);
}
