//! Pinning, and the two ways to see it.

use std::panic::catch_unwind;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use chapter_support::must_finish;

use crate::vt::state::State;
use crate::vt::{Monitor, Reason, Recording, Watchdog};
use crate::{run, vt};

/// Parks for real: it is unparked only once it is seen to be waiting.
fn park_once() {
    let (thread, (sender, receiver)) = (vt::current(), vt::oneshot::channel());
    std::thread::spawn(move || {
        while !matches!(thread.state(), State::Parked | State::Pinned) {
            std::thread::yield_now();
        }
        sender.send(());
    });
    receiver.receive();
}

/// The events of one thread. Other tests are running too.
fn events_of(
    name: &'static str,
    threshold: Duration,
    work: fn(),
) -> Vec<vt::PinnedEvent> {
    let recording = Recording::start(threshold);
    run(move || vt::spawn_named(name, work).join().unwrap());
    recording.events().into_iter().filter(|event| event.thread == name).collect()
}

#[test]
fn a_pinned_thread_keeps_its_carrier_until_the_outermost_pin_ends() {
    let root = || {
        let neighbour = vt::spawn(|| ());
        vt::pin(Reason::Requested, || {
            vt::pin(Reason::Requested, vt::yield_now);
            park_once();
            assert_eq!(neighbour.thread().state(), State::Runnable);
        });
        neighbour.join().unwrap();
    };
    must_finish(move || vt::run(root));
}

#[test]
fn a_monitor_excludes_across_a_sleep() {
    let counter = Arc::new(Monitor::new(0));
    let shares = std::iter::repeat_n(Arc::clone(&counter), 12);
    let add_one = |count: &mut u32| {
        let before = *count;
        vt::sleep(Duration::from_micros(200));
        *count = before + 1;
    };
    run(move || shares.for_each(|c| _ = vt::spawn(move || c.synchronized(add_one))));
    assert_eq!(counter.synchronized(|count| *count), 12);
}

#[test]
fn events_name_the_reason_and_the_place() {
    let events = events_of("culprit", Duration::ZERO, || {
        Monitor::new(()).synchronized(|()| park_once());
        vt::native::search(&[1], |number| {
            park_once();
            number.cmp(&1)
        });
    });
    let mut reasons: Vec<_> = events.iter().map(|event| event.reason).collect();
    reasons.dedup();
    assert_eq!(reasons, [Reason::Monitor, Reason::Native]);
    assert!(events.iter().all(|event| event.pinned_at.unwrap().file() == file!()));
}

#[test]
fn short_waits_and_ended_pins_are_not_reported() {
    let brief = || vt::pin(Reason::Requested, park_once);
    assert!(events_of("brief", Duration::from_secs(3600), brief).is_empty());

    let after_a_panic = || {
        catch_unwind(|| vt::pin(Reason::Requested, || panic!("boom"))).unwrap_err();
        park_once();
    };
    assert!(events_of("recovered", Duration::ZERO, after_a_panic).is_empty());
}

#[test]
fn the_native_search_agrees_with_std() {
    for sorted in [&[][..], &[2, 3, 5, 7, 11]] {
        for wanted in 0..13 {
            let found = vt::native::search(sorted, |number| number.cmp(&wanted));
            assert_eq!(found, sorted.contains(&wanted).then_some(wanted));
        }
    }
}

#[test]
fn the_watchdog_reports_a_blocked_carrier_once() {
    run(|| {
        let (report, stalls) = mpsc::channel();
        let watchdog =
            Watchdog::start(Duration::from_millis(2), move |s| _ = report.send(s));
        let stall = stalls.recv().unwrap(); // This is the blocking call.
        assert_eq!((&*stall.thread, stall.state), ("root", State::Running));
        std::thread::sleep(Duration::from_millis(20));
        drop(watchdog);
        assert_eq!(stalls.iter().count(), 0);
    });
}

#[test]
fn the_watchdog_reports_a_mount_only_when_it_sees_it_twice() {
    let period = Duration::from_millis(20);
    run(move || {
        let ((report, stalls), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let _watchdog = Watchdog::start(period, move |_| {
            _ = report.send(());
            _ = resumed.recv();
        });
        stalls.recv().unwrap();
        // The watchdog is waiting for us, so it has not seen the mount that begins here.
        vt::yield_now();
        let start = std::time::Instant::now();
        resume.send(()).unwrap();
        stalls.recv().unwrap();
        let advice =
            "`watch` must compare the count of mounts with that of its last look";
        assert!(start.elapsed() >= 2 * period, "{advice}");
    });
}
