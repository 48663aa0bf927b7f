//! The main thread is a carrier with a thread mounted. The watchdog, once it has replaced that
//! carrier, goes on as the new one.

use std::rc::Rc;

use super::fixtures::scheduler::{run_one, serve, workers};
use super::{Data, Running, check, share};
use crate::replacement::{AfterMount, MountStatus};
use crate::rt::task::Runnable;
use crate::worker::Workers;
use crate::worker_core::WorkerCore;

/// Begins a mount on worker 0, and starts a watchdog. If that replaces the carrier in this mount,
/// it calls `new_carrier`.
fn mount_under_watchdog<T: 'static>(
    workers: &Rc<Workers>,
    new_carrier: impl FnOnce(&Workers) -> T + 'static,
) -> (Rc<MountStatus>, Running<Option<T>>) {
    let status = Rc::new(MountStatus::default());
    status.begin_mount();
    let (watched, mount) = (Rc::clone(&status), status.mount().unwrap());
    let watchdog = share(workers, move |workers| {
        let is_replaced = workers.replace(&workers.all[0], &watched, mount);
        is_replaced.then(|| new_carrier(workers))
    });
    (status, watchdog)
}

/// Replaces worker 0's carrier, and ends its mount. The carrier has still to leave.
fn replace_at_once(workers: &Workers) {
    let status = MountStatus::default();
    status.begin_mount();
    assert!(workers.replace(&workers.all[0], &status, status.mount().unwrap()));
    assert_eq!(status.end_mount(), AfterMount::Replaced);
}

#[test]
fn exactly_one_carrier_serves_the_worker_and_has_its_data() {
    check(4, || {
        let shared = Rc::new((workers(1), MountStatus::default(), Data::default()));
        let watchdog = share(&shared, |(workers, status, data)| {
            let mount = status.mount()?;
            let is_replaced = workers.replace(&workers.all[0], status, mount);
            is_replaced.then(|| data.add(1))
        });
        let (_, status, data) = &*shared;
        data.add(1);
        status.begin_mount();
        let served = (status.end_mount() == AfterMount::StillServing).then(|| data.add(1));
        assert_eq!(served.xor(watchdog.join()), Some(2));
    });
}

#[test]
fn a_watchdog_that_comes_late_leaves_the_next_mount_alone() {
    check(4, || {
        let (status, watchdog) = mount_under_watchdog(&workers(1), |_| ());
        let first = status.end_mount();
        status.begin_mount();
        assert_eq!(status.end_mount(), AfterMount::StillServing);
        assert_eq!(watchdog.join().is_some(), first == AfterMount::Replaced);
    });
}

#[test]
fn a_wake_from_a_replaced_thread_reaches_the_new_carrier() {
    check(4, || {
        let workers = workers(1);
        workers.all[0].set_turns_are_short(true);
        let (status, watchdog) = mount_under_watchdog(&workers, |workers| run_one(workers, 0));
        workers.wake_from_mounted(&workers.all[0], Runnable::woken(1), &status);
        assert_eq!(watchdog.join(), Some(1));
    });
}

#[test]
fn a_thread_in_the_slot_is_stolen_while_the_new_carrier_has_yet_to_start() {
    check(3, || {
        let workers = workers(2);
        workers.all[0].set_turns_are_short(true);
        let other = share(&workers, |workers| run_one(workers, 1));
        let (status, _) = mount_under_watchdog(&workers, |_| ());
        workers.wake_from_mounted(&workers.all[0], Runnable::woken(1), &status);
        assert_eq!(other.join(), 1);
    });
}

#[test]
fn a_thread_that_the_old_carrier_leaves_in_the_slot_reaches_the_new_one() {
    check(3, || {
        let workers = workers(1);
        replace_at_once(&workers);
        let new_carrier = share(&workers, |workers| run_one(workers, 0));
        // The thread was woken as it parked, so its carrier schedules it again.
        workers.run_next(&workers.all[0], Runnable::woken(1));
        workers.leave(&workers.all[0]);
        assert_eq!(new_carrier.join(), 1);
    });
}

#[test]
fn a_replaced_thread_that_yields_is_stolen_while_the_new_carrier_is_busy() {
    check(3, || {
        let workers = workers(2);
        replace_at_once(&workers);
        let other = share(&workers, |workers| run_one(workers, 1));
        WorkerCore::new(&workers, 0).requeue(Runnable::woken(1));
        workers.leave(&workers.all[0]);
        assert_eq!(other.join(), 1);
    });
}

#[test]
fn the_scheduler_stops_when_the_last_thread_ends_on_a_replaced_carrier() {
    check(3, || {
        let workers = workers(1);
        assert!(workers.shutdown.admit_from_outside());
        assert!(!workers.close());
        let (status, watchdog) = mount_under_watchdog(&workers, |workers| serve(workers, 0));
        // This follows `give_turn` and the carrier's loop.
        let after = status.end_mount();
        workers.shutdown.counter(Some(0)).count_ending();
        if after == AfterMount::Replaced {
            workers.leave(&workers.all[0]);
        } else {
            serve(&workers, 0);
        }
        watchdog.join();
        assert!(workers.shutdown.has_stopped());
    });
}
