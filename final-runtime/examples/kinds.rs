//! Measures resident, migrating and compact threads against each other.
//!
//! ```text
//! cargo run --release --example kinds -- depth   # the cost of a switch, by stack depth
//! cargo run --release --example kinds -- skew    # one carrier's threads turn busy
//! cargo run --release --example kinds -- stuck   # timers, while a carrier is blocked
//! ```
//!
//! For memory, see the `million` example.

use std::hint::black_box;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use final_runtime as vt;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Resident,
    Migrating,
    Compact,
}

impl Kind {
    fn spawn<T: Send + 'static>(self, f: impl FnOnce() -> T + Send + 'static) -> vt::JoinHandle<T> {
        let builder = vt::Builder::new();
        // SAFETY: the threads of this program hold only `Send` values, lend nothing from
        // their stacks, and use a thread-local only in `on_first_carrier`.
        let thread = unsafe {
            match self {
                Self::Resident => builder.spawn(f),
                Self::Migrating => builder.spawn_migrating(f),
                Self::Compact => builder.spawn_compact(f),
            }
        };
        thread.expect("there is no limit on threads")
    }
}

fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some("depth") => depth(),
        Some("skew") => skew(),
        Some("stuck") => stuck(),
        _ => {
            eprintln!("usage: kinds depth|skew|stuck");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn on_carriers<T: Send>(count: usize, f: impl FnOnce() -> T + Send) -> T {
    let settings = vt::Runtime::builder()
        .parallelism(count)
        .max_carriers(count);
    let quiet = settings.trace_pinned(vt::diagnostics::TracePinned::Off);
    quiet.build().expect("a runtime").run(f)
}

fn results<T>(threads: impl Iterator<Item = vt::JoinHandle<T>>) -> Vec<T> {
    let threads: Vec<_> = threads.collect();
    threads
        .into_iter()
        .map(|thread| thread.join().expect("no panic"))
        .collect()
}

#[inline(never)]
fn on_first_carrier() -> bool {
    std::thread::current().name() == Some("vt-carrier-0")
}

/// A hundred threads on one carrier yield to each other from below `BYTES` of frames.
fn depth() {
    const THREADS: u32 = 100;
    const YIELDS: u32 = 2000;

    fn row<const BYTES: usize>() {
        let work = || {
            let mut frame = [0u8; BYTES];
            black_box(&mut frame);
            (0..YIELDS).for_each(|_| vt::yield_now());
            black_box(&frame);
        };
        let [resident, migrating, compact] =
            [Kind::Resident, Kind::Migrating, Kind::Compact].map(|kind| {
                let time = |_| {
                    let started = Instant::now();
                    results((0..THREADS).map(|_| kind.spawn(work)));
                    started.elapsed() / (THREADS * YIELDS)
                };
                on_carriers(1, || (0..5).map(time).min().expect("five runs").as_nanos())
            });
        println!("{BYTES},{resident},{migrating},{compact}");
    }

    println!("bytes,resident_ns,migrating_ns,compact_ns");
    row::<64>();
    row::<256>();
    row::<1024>();
    row::<4096>();
    row::<16384>();
    row::<65536>();
}

/// Threads are spread over two carriers, and then only those of the first get work.
fn skew() {
    const THREADS: usize = 64;
    const BURSTS: usize = 40_000;

    for kind in [Kind::Resident, Kind::Migrating] {
        let bursts_taken = Arc::new(AtomicUsize::new(0));
        let work = move || {
            let is_chosen = on_first_carrier();
            vt::park();
            let mut computing = Duration::ZERO;
            while is_chosen && bursts_taken.fetch_add(1, Relaxed) < BURSTS {
                let started = Instant::now();
                (0..50_000u32).for_each(|step| _ = black_box(step));
                computing += started.elapsed();
                vt::yield_now();
            }
            (is_chosen, computing)
        };
        let (outcomes, elapsed) = on_carriers(2, || {
            let threads: Vec<_> = (0..THREADS).map(|_| kind.spawn(work.clone())).collect();
            vt::sleep(Duration::from_millis(100));
            let started = Instant::now();
            threads.iter().for_each(|thread| thread.thread().unpark());
            (results(threads.into_iter()), started.elapsed())
        });
        let chosen = outcomes.iter().filter(|outcome| outcome.0).count();
        let cores = outcomes
            .iter()
            .map(|outcome| outcome.1)
            .sum::<Duration>()
            .div_duration_f64(elapsed);
        println!("{kind:?}: {chosen} busy threads took {elapsed:.2?}, on {cores:.2} cores");
    }
}

/// Threads sleep 10 ms again and again while one of two carriers is blocked for 2 s.
fn stuck() {
    const NAP: Duration = Duration::from_millis(10);

    for kind in [Kind::Resident, Kind::Migrating] {
        let until = Instant::now() + Duration::from_millis(2500);
        let worst_lateness = move || {
            let mut worst = Duration::ZERO;
            while Instant::now() < until {
                let started = Instant::now();
                vt::sleep(NAP);
                worst = worst.max(started.elapsed() - NAP);
            }
            worst
        };
        let (caught, worst) = on_carriers(2, || {
            let sleepers: Vec<_> = (0..1000).map(|_| kind.spawn(worst_lateness)).collect();
            vt::sleep(Duration::from_millis(205));
            let neighbours = vt::metrics().carriers[usize::from(!on_first_carrier())].residents - 1;
            std::thread::sleep(Duration::from_secs(2));
            (
                neighbours,
                results(sleepers.into_iter())
                    .into_iter()
                    .max()
                    .unwrap_or_default(),
            )
        });
        println!(
            "{kind:?}: {caught} of 1000 were on that carrier; the latest timer was {worst:.0?} late"
        );
    }
}
