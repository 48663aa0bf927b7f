//! Pinned events, and what is printed about them.

use std::io::{Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use final_runtime as vt;
use vt::diagnostics::{Cause, PinnedEvent, TracePinned};

use crate::harness::*;

/// A cold or busy machine adds waits for memory of its own, so those are left out.
fn watched(settings: vt::RuntimeBuilder) -> (vt::Runtime, mpsc::Receiver<PinnedEvent>) {
    let (events, received) = mpsc::channel();
    let settings = settings.on_pinned(move |event| {
        if event.cause != Cause::Memory {
            let _ = events.send(event.clone());
        }
    });
    (settings.build().unwrap(), received)
}

#[cfg(target_os = "linux")]
fn spin_for(duration: Duration) {
    let started = Instant::now();
    while started.elapsed() < duration {}
}

fn assert_nothing_reported(events: &mpsc::Receiver<PinnedEvent>) {
    let event = events.try_recv().ok();
    assert_eq!(event.map(|event| event.to_string()), None);
}

/// The event for a thread that calls `hold` until it has been found out.
#[cfg(target_os = "linux")]
fn event_for(hold: impl Fn() + Send + 'static) -> PinnedEvent {
    with_deadline(|| {
        let (runtime, events) = watched(carriers(1).trace_pinned(TracePinned::Off));
        let found = Flag::default();
        let seen = found.clone();
        runtime.spawn(move || {
            while !seen.is_raised() {
                hold();
                vt::yield_now();
            }
        });
        let event = events.recv().unwrap();
        found.raise();
        event
    })
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(qemu, ignore = "/proc shows the host's system call numbers")]
fn each_cause_is_told_apart() {
    let named = |name| Cause::SystemCall { name: Some(name) };
    assert_eq!(
        event_for(|| std::thread::sleep(20 * MOMENT)).cause,
        named("clock_nanosleep")
    );

    let (silent, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
    silent.set_read_timeout(Some(20 * MOMENT)).unwrap();
    assert_eq!(
        event_for(move || drop((&silent).read(&mut [0]))).cause,
        named("recvfrom")
    );

    assert_eq!(
        event_for(|| std::thread::park_timeout(20 * MOMENT)).cause,
        Cause::OsLock
    );
    assert_eq!(event_for(|| spin_for(100 * MOMENT)).cause, Cause::Computing);
    let parked = |waiting_for| Cause::ParkedWhilePinned { waiting_for };
    assert_eq!(
        event_for(|| vt::pin(|| vt::sleep(20 * MOMENT))).cause,
        parked("sleep")
    );

    let (silent, _peer) = connected_pair();
    silent.set_read_timeout(Some(20 * MOMENT)).unwrap();
    assert_eq!(
        event_for(move || drop(vt::pin(|| silent.peek(&mut [0])))).cause,
        parked("read")
    );
}

#[test]
fn an_event_names_the_thread_and_counts_those_that_it_strands() {
    with_deadline(|| {
        let (runtime, events) = watched(carriers(1).trace_pinned(TracePinned::Off));
        let release = Flag::default();
        let parked: Vec<_> = (0..3).map(|_| runtime.spawn(vt::park)).collect();
        let (client, mut server) = connected_pair();
        runtime.spawn(move || server.read(&mut [0]));
        let (held, stop) = (release.clone(), release.clone());
        runtime.spawn(move || stop.wait());

        let builder = vt::Builder::new().name("culprit".into());
        let (line, culprit) = (
            line!(),
            builder.spawn_on(runtime.handle(), move || held.hold_carrier()),
        );
        let culprit = culprit.unwrap();

        let is_culprits = |event: &PinnedEvent| event.thread.id() == culprit.thread().id();
        let event = events.iter().find(is_culprits).unwrap();
        assert_eq!(event.thread.name(), Some("culprit"));
        assert!(event.spawned_at.file() == file!() && event.spawned_at.line().abs_diff(line) < 4);
        assert!(event.ongoing && event.duration >= Duration::from_secs(1));
        assert_eq!((event.carrier, event.stranded), (0, 5));
        assert!(event.backtrace.is_none());
        parked[0].thread().unpark();
        (&client).write_all(b"x").unwrap();
        // One was unparked, one's timer is due, and one's socket is ready.
        wait_until(|| runtime.metrics().carriers[0].ready == 3);

        release.raise();
        parked.iter().for_each(|thread| thread.thread().unpark());
        wait_until(|| runtime.metrics().live_threads == 0);
        drop(runtime);
        let is_repeated = events.try_iter().any(|event| is_culprits(&event));
        assert!(!is_repeated, "a stall gives one event");
    });
}

#[test]
fn the_watchdog_names_each_thread_when_every_carrier_is_pinned() {
    with_deadline(|| {
        let (runtime, events) = watched(carriers(3).trace_pinned(TracePinned::Off));
        let (release, names) = (Flag::default(), ["one", "three", "two"]);
        for name in names {
            let (builder, held) = (vt::Builder::new().name(name.into()), release.clone());
            let culprit = builder.spawn_on(runtime.handle(), move || held.hold_carrier());
            culprit.unwrap();
        }
        let mut events = names.map(|_| events.recv().unwrap());
        assert!(runtime.metrics().carriers.iter().all(|it| it.is_stuck));
        release.raise();
        events.sort_by(|a, b| a.thread.name().cmp(&b.thread.name()));
        assert_eq!(
            events.each_ref().map(|it| it.thread.name()),
            names.map(Some)
        );
    });
}

#[test]
fn threads_that_park_and_yield_are_no_event_however_long_they_live() {
    const THRESHOLD: Duration = Duration::from_secs(1);
    let (runtime, events) = watched(carriers(1).pinned_threshold(THRESHOLD));
    let yielder = runtime.spawn(|| {
        let started = Instant::now();
        while started.elapsed() < 2 * THRESHOLD {
            vt::yield_now();
        }
    });
    let sleeper = runtime.spawn(|| vt::sleep(2 * THRESHOLD));
    runtime.run(|| vt::blocking(|| std::thread::sleep(2 * THRESHOLD)));
    join_all([yielder, sleeper]);
    drop(runtime);
    assert_nothing_reported(&events);
}

#[test]
fn assert_no_pinning_turns_a_deadlock_into_a_failure_with_the_line() {
    let line = line!() + 4;
    in_process(&[], || {
        vt::test::assert_no_pinning(|| {
            let lock = std::sync::Mutex::new(());
            let _twice = (lock.lock(), lock.lock());
        });
    })
    .said("has pinned carrier")
    .said(&format!("watchdog.rs:{line}\n  threads:"));
}

/// A thread sleeps holding a std mutex that its neighbour wants.
fn deadlock_on_a_std_mutex(runtime: &vt::Runtime) {
    let lock = std::sync::Arc::new(std::sync::Mutex::new(()));
    runtime.spawn(move || {
        let _guard = lock.lock();
        let wanted = lock.clone();
        vt::Builder::new()
            .name("neighbour".into())
            .spawn(move || drop(wanted.lock()))
            .unwrap();
        loop {
            vt::sleep(MOMENT);
        }
    });
}

#[test]
#[cfg_attr(qemu, ignore = "/proc shows the host's system call numbers")]
fn a_std_mutex_held_across_a_park_is_reported_once_by_default() {
    let exit = in_process(&[], || {
        let runtime = carriers(1).build().unwrap();
        deadlock_on_a_std_mutex(&runtime);
        wait_for_stderr("help:");
        vt::sleep(Duration::from_millis(1500));
    })
    .succeeded()
    .said("virtual thread 'neighbour'")
    .said("pinned")
    .said("vt::sync::Mutex");
    assert_eq!(exit.stderr.matches("warning:").count(), 1);
}

/// Runs a stall to which an event is the only answer, and returns what was printed.
fn printed_for_a_long_stall(level: &'static str, keeps_another_waiting: bool) -> String {
    let test = move || {
        let (runtime, events) = watched(carriers(1));
        let release = Flag::default();
        let (held, stop) = (release.clone(), release.clone());
        if keeps_another_waiting {
            runtime.spawn(move || stop.wait());
        }
        runtime.spawn(move || held.hold_carrier());
        events.recv().unwrap();
        vt::sleep(100 * MOMENT);
        release.raise();
        wait_until(|| runtime.metrics().live_threads == 0);
        // Reading the debug information can take longer than a runtime waits as it stops.
        if !matches!(level, "" | "off") {
            wait_for_stderr("pinned");
        }
    };
    in_process(&[("VT_TRACE_PINNED", level)], test)
        .succeeded()
        .stderr
}

#[test]
fn a_stall_that_keeps_nobody_waiting_prints_nothing_by_default() {
    assert_eq!(printed_for_a_long_stall("", false), "");
}

#[test]
fn tracing_off_prints_nothing() {
    assert_eq!(printed_for_a_long_stall("off", true), "");
}

#[test]
fn short_tracing_prints_every_event_without_a_backtrace() {
    let printed = printed_for_a_long_stall("short", false);
    assert!(
        printed.contains("pinned") && !printed.contains("backtrace:"),
        "{printed}"
    );
}

#[test]
fn full_tracing_adds_the_backtrace() {
    let printed = printed_for_a_long_stall("FULL", false);
    assert!(printed.contains("hold_carrier"), "{printed}");
}

#[test]
fn a_backtrace_begins_in_the_function_that_was_interrupted() {
    #[inline(never)]
    fn count_down(mut left: u64) {
        while left > 0 {
            left -= 1;
            // SAFETY: it is empty. It keeps the loop, where `black_box` might be a call.
            unsafe { std::arch::asm!("") };
        }
    }
    with_deadline(|| {
        let (runtime, events) = watched(carriers(1).trace_pinned(TracePinned::Full));
        let starts_there = |event: PinnedEvent| {
            let backtrace = event.backtrace;
            backtrace.is_some_and(|trace| trace.frames()[0].function.contains("count_down"))
        };
        while !events.try_iter().any(starts_there) {
            runtime.run(|| count_down(200_000_000));
        }
    });
}

#[test]
fn only_full_tracing_sends_a_signal_and_the_programs_handler_still_runs() {
    in_process(&[], || {
        let signalled = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
        signal_hook::flag::register(libc::SIGURG, signalled.clone()).unwrap();
        let signals = [TracePinned::Stalls, TracePinned::Short, TracePinned::Full].map(|level| {
            let runtime = carriers(1).trace_pinned(level).build().unwrap();
            runtime.run(|| {
                let is_due = || level == TracePinned::Full && !signalled.load(SeqCst);
                while vt::metrics().pinned_events == 0 || is_due() {
                    std::thread::sleep(MOMENT);
                }
                std::thread::sleep(40 * MOMENT);
            });
            drop(runtime);
            signalled.load(SeqCst)
        });
        assert_eq!(signals, [false, false, true]);
    })
    .succeeded();
}

#[test]
fn capturing_backtraces_does_not_disturb_threads_that_allocate_unwind_and_switch() {
    in_process(&[], || {
        let settings = carriers(2).trace_pinned(TracePinned::Full);
        let runtime = settings
            .pinned_threshold(Duration::from_millis(1))
            .build()
            .unwrap();
        let churn = |seed: u64| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..50 {
                let until = Instant::now() + Duration::from_micros(random.u64(..4000));
                while Instant::now() < until {
                    let numbers = Vec::from_iter(0..random.u64(1..200));
                    assert!(std::panic::catch_unwind(|| unwind("churn")).is_err());
                    assert_eq!(numbers.last(), Some(&(numbers.len() as u64 - 1)));
                }
                vt::yield_now();
            }
        };
        while runtime.metrics().pinned_events < 100 {
            join_all((0..4).map(|seed| runtime.spawn(move || churn(seed))));
        }
    })
    .succeeded();
}

/// A thread pins while it holds the result of `lock`, which the handler then waits for.
fn assert_watchdog_survives<G: 'static>(lock: fn() -> G) {
    in_process(&[], move || {
        let settings = vt::Runtime::builder().parallelism(1);
        let runtime = settings.on_pinned(move |_| drop(lock())).build().unwrap();
        runtime.spawn(|| Flag::default().wait());
        runtime.spawn(move || {
            let _held = lock();
            Flag::default().hold_carrier();
        });
        wait_for_stderr("pinned");

        runtime.spawn(|| Flag::default().hold_carrier());
        wait_until(|| runtime.metrics().pinned_events >= 2);
        assert_eq!(runtime.run(|| 1), 1);
    })
    .succeeded();
}

#[test]
fn the_watchdog_survives_a_thread_that_pins_holding_the_stderr_lock() {
    assert_watchdog_survives(|| std::io::stderr().lock());
}

#[test]
fn the_watchdog_survives_a_thread_that_pins_holding_the_loggers_lock() {
    static LOGGER: std::sync::Mutex<()> = std::sync::Mutex::new(());
    assert_watchdog_survives(|| LOGGER.lock());
}

#[test]
fn a_handler_that_panics_is_called_again() {
    with_deadline(|| {
        let (calls, called) = mpsc::channel();
        let handler = move |_: &PinnedEvent| {
            calls.send(()).unwrap();
            unwind("in the handler");
        };
        let runtime = carriers(1).on_pinned(handler).build().unwrap();
        for count in 1..=2 {
            runtime.run(|| {
                while vt::metrics().pinned_events < count {
                    std::thread::sleep(MOMENT);
                }
            });
            called.recv().unwrap();
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_carrier_that_the_os_deschedules_is_no_event() {
    fn confine_to(processor: usize) {
        // SAFETY: all zeroes is an empty set, and the size is the set's.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(processor, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
    }
    in_process(&[], || {
        let ((runtime, events), done) = (watched(carriers(1)), Flag::default());
        // SAFETY: the call takes no argument.
        let processor = unsafe { libc::sched_getcpu() } as usize;
        for stop in vec![done.clone(); 24] {
            std::thread::spawn(move || {
                confine_to(processor);
                while !stop.is_raised() {}
            });
        }
        runtime.run(|| {
            confine_to(processor);
            let mut long_gaps = 0;
            while long_gaps < 5 {
                let mounted = Instant::now();
                spin_for(MOMENT);
                long_gaps += u32::from(mounted.elapsed() > 8 * MOMENT);
                vt::yield_now();
            }
        });
        done.raise();
        drop(runtime);
        assert_nothing_reported(&events);
    })
    .succeeded();
}
