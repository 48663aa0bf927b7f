//! Metrics and recordings.

use final_runtime as vt;
use serde_json::Value;
use vt::diagnostics::Recording;

use crate::harness::*;

#[test]
fn threads_are_counted_by_state() {
    run_with(carriers(1).max_threads(11), || {
        let threads: Vec<_> = (0..7).map(|_| vt::spawn(vt::park)).collect();
        wait_until(|| vt::metrics().parked_threads == 7);
        threads[..2]
            .iter()
            .for_each(|thread| thread.thread().unpark());
        let spawned = (0..5)
            .filter(|_| vt::Builder::new().spawn(|| ()).is_ok())
            .count();

        let now = vt::metrics();
        assert_eq!(
            (spawned, now.refused_spawns, now.spawned_threads),
            (3, 2, 11)
        );
        let states = (now.running_threads, now.queued_threads, now.parked_threads);
        assert_eq!((now.live_threads, states), (11, (1, 5, 5)));
        assert!(now.parks >= 7 && now.steals == 0);
        threads.iter().for_each(|thread| thread.thread().unpark());
        wait_until(|| vt::metrics().live_threads == 1);
    });
}

#[test]
fn steals_are_counted() {
    // A watchdog would move the child out of a stuck carrier's queue, and that is no steal.
    run_with(unwatched(2), || {
        let before = vt::metrics().steals;
        spawn_elsewhere(|| ());
        assert!(vt::metrics().steals > before);
    });
}

#[test]
fn the_scheduling_delay_shows_a_neighbour_that_hogs() {
    run_on(1, || {
        let hog = || {
            while vt::metrics().max_scheduling_delay < MOMENT {
                std::thread::sleep(MOMENT);
                vt::yield_now();
            }
        };
        join_all([vt::spawn(hog), vt::spawn(hog)]);
        let metrics = vt::metrics();
        assert!(metrics.scheduling_delay_samples > 0 && !metrics.mean_scheduling_delay.is_zero());
    });
}

#[test]
fn the_compensators_and_their_queue_are_counted() {
    run_with(carriers(1).max_compensators(2), || {
        let release = Flag::default();
        vt::scope(|scope| {
            (0..5).for_each(|_| drop(scope.spawn(|| vt::blocking(|| release.hold_carrier()))));
            wait_until(
                || matches!(vt::metrics(), m if (m.compensators, m.compensator_queue) == (2, 3)),
            );
            release.raise();
        });
    });
}

#[test]
#[cfg_attr(qemu, ignore = "qemu refuses mincore over a guard")]
fn stack_memory_is_what_threads_have_touched() {
    run_with(carriers(1).stack_size(8 << 20), || {
        let before = vt::metrics();
        crate::overflow::recurse(2048);
        let after = vt::metrics();
        assert_eq!(after.stacks, 2);
        assert!(after.stack_mapped_bytes >= 8 << 20);
        let grown = after.stack_resident_bytes - before.stack_resident_bytes;
        assert!((2_000_000..3 << 20).contains(&grown), "{grown}");
    });
}

#[test]
fn a_recording_has_mounts_parks_steals_and_pins() {
    const NAME: &str = "a \"quoted\"\nname";
    let trace = with_deadline(|| {
        let found = Flag::default();
        let seen = found.clone();
        let runtime = carriers(2)
            .on_pinned(move |event| {
                if event.thread.name() == Some(NAME) {
                    found.raise();
                }
            })
            .build()
            .unwrap();
        drop(Recording::start(runtime.handle()).unwrap());
        let recording = Recording::start(runtime.handle()).unwrap();
        assert!(Recording::start(runtime.handle()).is_err());
        let work = move || {
            // The watchdog may move a child before it is stolen, and a sleep may be over
            // before it has parked.
            let steals = vt::metrics().steals;
            while vt::metrics().steals == steals {
                spawn_elsewhere(|| ()).join().unwrap();
            }
            vt::yield_now();
            let parks = vt::metrics().parks;
            while vt::metrics().parks == parks {
                vt::sleep(MOMENT);
            }
            while !seen.is_raised() {
                std::thread::sleep(20 * MOMENT);
                vt::yield_now();
            }
        };
        vt::Builder::new()
            .name(NAME.into())
            .spawn_on(runtime.handle(), work)
            .unwrap()
            .join()
            .unwrap();
        let mut trace = Vec::new();
        recording.finish(&mut trace).unwrap();
        serde_json::from_slice::<Value>(&trace).unwrap()
    });
    let events = trace["traceEvents"].as_array().unwrap();
    let of = |category: &'static str| events.iter().filter(move |event| event["cat"] == category);
    assert!(of("mount").any(|mount| mount["name"] == NAME && mount["args"]["outcome"] == "ended"));
    assert!(of("mount").any(|mount| mount["args"]["outcome"] == "yielded"));
    assert!(of("park").any(|park| park["args"]["on"] == "sleep"));
    assert!(of("steal").any(|steal| steal["args"]["from_carrier"] != steal["tid"]));
    assert!(of("pin").any(|pin| pin["name"] == NAME && pin["dur"].as_f64() >= Some(20e3)));
    assert_eq!(trace["droppedEvents"], 0);
}

#[test]
fn a_recording_that_a_virtual_thread_starts_has_the_very_next_mount() {
    let runtime = carriers(1).build().unwrap();
    let handle = runtime.handle().clone();
    let recording = runtime.run(move || {
        let recording = Recording::start(&handle).unwrap();
        let child = vt::Builder::new().name("the very next".into()).spawn(|| ());
        child.unwrap().join().unwrap();
        recording
    });
    let mut trace = Vec::new();
    recording.finish(&mut trace).unwrap();
    assert!(String::from_utf8(trace).unwrap().contains("the very next"));
}
