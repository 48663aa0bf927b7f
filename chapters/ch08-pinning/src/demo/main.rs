//! Chapter 8's demo.

use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ch08_pinning as vt;
use chapter_support::Output::{Csv, Exact, Timed, Trace, Varies};
use chapter_support::play;
use vt::trace::{self, Event};
use vt::{Monitor, Recording, Watchdog};

fn main() -> ExitCode {
    play(&[
        ("collapse", Exact, || in_flight(with_monitor)),
        ("find", Timed, find),
        ("backtrace", Varies, backtrace),
        ("cure", Timed, || in_flight(with_mutex)),
        ("throughput", Csv, throughput),
        ("native", Timed, native),
        ("watchdog", Timed, watchdog),
        ("trace-before", Trace, || story(with_monitor)),
        ("trace", Trace, || story(with_mutex)),
    ])
}

// ANCHOR: requests
/// A request locks a session and queries a database. Each has a session of its own, so
/// no request ever waits for another's lock.
type Request = fn(query_time: Duration);

#[inline(never)]
fn with_monitor(query_time: Duration) {
    let session = Monitor::new(0);
    session.synchronized(|rows| *rows += query_database(query_time));
}

fn with_mutex(query_time: Duration) {
    let session = vt::Mutex::new(0);
    let mut rows = session.lock();
    *rows += query_database(query_time);
}
// ANCHOR_END: requests

// ANCHOR: database
static QUERIES: AtomicUsize = AtomicUsize::new(0);
static MOST_QUERIES: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
fn query_database(query_time: Duration) -> usize {
    MOST_QUERIES.fetch_max(QUERIES.fetch_add(1, SeqCst) + 1, SeqCst);
    vt::sleep(query_time);
    QUERIES.fetch_sub(1, SeqCst);
    1
}
// ANCHOR_END: database

// ANCHOR: serve
/// Serves `count` requests, a thread each, on two carriers.
fn serve(count: usize, request: Request, query_time: Duration) {
    vt::run_on(2, move || {
        (0..count)
            .for_each(|_| _ = vt::spawn_named("request", move || request(query_time)));
    });
}

fn in_flight(request: Request) {
    serve(16, request, Duration::from_millis(300));
    println!("16 requests on 2 carriers: {} at a time", MOST_QUERIES.load(SeqCst));
}
// ANCHOR_END: serve

// ANCHOR: find
fn pinned_events(scene: impl FnOnce()) -> Vec<vt::PinnedEvent> {
    let recording = Recording::start(Duration::from_millis(20));
    scene();
    recording.events()
}

fn find() {
    let requests = [("monitor", with_monitor as Request), ("mutex", with_mutex)];
    for (lock, request) in requests {
        let events = pinned_events(|| serve(4, request, Duration::from_millis(300)));
        println!("with a {lock}: {} pinned events", events.len());
        if let Some(event) = events.first() {
            let at = event.pinned_at.unwrap();
            let file = Path::new(at.file()).file_name().unwrap().display();
            println!("  {} was pinned by a {:?}", event.thread, event.reason);
            let source = include_str!("main.rs").lines().nth(at.line() as usize - 1);
            println!("  at {file}:{}: {}", at.line(), source.unwrap().trim());
        }
    }
}
// ANCHOR_END: find

/// Only a build with debug information has the files and lines.
fn backtrace() {
    let events = pinned_events(|| serve(1, with_monitor, Duration::from_millis(300)));
    let event = &events[0];
    println!("{} blocked {} for {:.0?}:", event.thread, event.carrier, event.duration);
    let text = event.backtrace.to_string();
    let ours = |line: &&str| !line.contains("/library/") && !line.contains("/rustc/");
    for line in text.lines().take_while(|line| !line.contains("::serve")).filter(ours) {
        println!("{line}");
    }
}

fn throughput() {
    println!("requests,pinned_per_second,parking_per_second");
    for count in [1, 2, 4, 8, 16, 32, 64, 128] {
        let [pinned, parking] = [with_monitor, with_mutex].map(|request| {
            let start = Instant::now();
            serve(count, request, Duration::from_millis(10));
            count as f64 / start.elapsed().as_secs_f64()
        });
        println!("{count},{pinned:.0},{parking:.0}");
    }
}

// ANCHOR: native
fn native() {
    let search = || {
        vt::spawn(|| println!("neighbour: runs at last"));
        let found = vt::native::search(&[10, 20, 30], |number| {
            println!("searcher:  sleeps in a callback from C, looking at {number}");
            vt::sleep(Duration::from_millis(300));
            number.cmp(&30)
        });
        println!("searcher:  found {found:?}");
    };
    for event in pinned_events(|| vt::run(search)) {
        println!("pinned event: {:?}", event.reason);
    }
}
// ANCHOR_END: native

// ANCHOR: watchdog
fn watchdog() {
    const LONG: Duration = Duration::from_millis(800);
    let (report, stalls) = mpsc::channel();
    let root = move || {
        let _watchdog = Watchdog::start(LONG / 4, move |stall| _ = report.send(stall));
        vt::spawn_named("parks", || vt::sleep(LONG)).join().unwrap();
        vt::spawn_named("parks-pinned", || with_monitor(LONG)).join().unwrap();
        vt::spawn_named("calls-std", || std::thread::sleep(LONG)).join().unwrap();
    };
    for event in pinned_events(|| vt::run(root)) {
        println!("pinned event: {}", event.thread);
    }
    for vt::Stall { carrier, thread, state } in stalls {
        println!("watchdog:     {thread} is {state:?} on carrier-{carrier}");
    }
}
// ANCHOR_END: watchdog

fn story(request: Request) {
    let root = move || {
        for name in ["a", "b", "c"] {
            vt::spawn_named(name, move || {
                trace::record(name, Event::Note, "locks, and queries");
                request(Duration::from_millis(20));
            });
        }
    };
    trace::print(|| vt::run_on(2, root));
}
