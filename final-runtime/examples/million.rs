//! Puts a million virtual threads to sleep at once, and measures what each costs.
//!
//! ```text
//! cargo run --release --example million
//! cargo run --release --example million -- 1000000 compact
//! VT_STACK_GUARD=mprotect cargo run --release --example million
//! ```
//!
//! The first form needs about 13 GiB. The second uses compact threads. The third guards
//! stacks as kernels before Linux 6.13 must, and stops at the limit that this brings.

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use final_runtime as vt;

/// Threads are started in batches, so that a failure stops the rest.
const BATCH: usize = 10_000;

/// Up to this many threads, a dump of them is timed as well.
const LARGEST_DUMP: usize = 100_000;

static ASLEEP: AtomicUsize = AtomicUsize::new(0);

fn main() -> ExitCode {
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run() -> Result<(), Box<dyn Error>> {
    let threads = match std::env::args().nth(1) {
        Some(text) => text
            .parse()
            .map_err(|_| format!("{text:?} is not a number of threads"))?,
        None => 1_000_000,
    };
    let spawn: fn() -> std::io::Result<vt::JoinHandle<()>> =
        match std::env::args().nth(2).as_deref() {
            None => || vt::Builder::new().spawn(sleep_for_an_hour),
            // SAFETY: a sleeper lends nothing from its stack.
            Some("compact") => || unsafe { vt::Builder::new().spawn_compact(sleep_for_an_hour) },
            Some(other) => return Err(format!("{other:?} is not `compact`").into()),
        };
    vt::Handle::current()?;
    let before = Memory::now();
    let started = Instant::now();

    let mut sleepers = Vec::new();
    while sleepers.len() < threads {
        let batch = sleepers.len()..threads.min(sleepers.len() + BATCH);
        for _ in batch.clone() {
            sleepers.push(spawn()?);
        }
        while ASLEEP.load(Relaxed) < batch.end {
            // A thread that has ended already is one that could not get a stack.
            if let Some(index) = batch.clone().find(|&index| sleepers[index].is_finished()) {
                let failure = sleepers.swap_remove(index).join().unwrap_err();
                return Err(failure
                    .downcast_ref::<String>()
                    .map_or("a panic", |why| why)
                    .into());
            }
            vt::sleep(Duration::from_millis(1));
        }
    }
    println!(
        "{threads} threads are asleep after {:.1?}",
        started.elapsed()
    );

    if let (Some(before), Some(after)) = (before, Memory::now()) {
        let each = |before: usize, after: usize| after.saturating_sub(before) / threads.max(1);
        let resident = each(before.resident, after.resident);
        let page_tables = each(before.page_tables, after.page_tables);
        println!("resident memory  {resident:>5} bytes each");
        println!("page tables      {page_tables:>5} bytes each");
        println!("together         {:>5} bytes each", resident + page_tables);
        println!(
            "peak             {:>5} MiB resident in all",
            after.peak >> 20
        );
        println!(
            "mappings         {:>5} in the whole process",
            after.mappings
        );
    }
    if threads <= LARGEST_DUMP {
        let started = Instant::now();
        let dump = vt::dump();
        let (taken, text) = (started.elapsed(), dump.to_string());
        let (written, json) = (started.elapsed(), dump.to_json());
        println!(
            "a dump took {taken:.0?}; {} KiB of text {:.0?} more, {} KiB of JSON {:.0?} more",
            text.len() >> 10,
            written - taken,
            json.len() >> 10,
            started.elapsed() - written,
        );
    }
    // Returning from `main` ends the sleepers, as it would end OS threads.
    Ok(())
}

fn sleep_for_an_hour() {
    ASLEEP.fetch_add(1, Relaxed);
    vt::sleep(Duration::from_secs(3600));
}

/// The process's memory in bytes, as Linux reports it.
struct Memory {
    resident: usize,
    peak: usize,
    page_tables: usize,
    mappings: usize,
}

impl Memory {
    fn now() -> Option<Self> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let bytes = |field: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(field))?;
            Some(line.split_whitespace().next()?.parse::<usize>().ok()? << 10)
        };
        Some(Self {
            resident: bytes("VmRSS:")?,
            peak: bytes("VmHWM:")?,
            page_tables: bytes("VmPTE:")?,
            mappings: std::fs::read_to_string("/proc/self/maps")
                .ok()?
                .lines()
                .count(),
        })
    }
}
