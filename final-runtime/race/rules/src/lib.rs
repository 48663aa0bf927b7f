//! What the contestants in Rust have in common: the workloads, the command line,
//! the warm-up, the clocks and the line of results.
//!
//! `go/main.go` and `jdk/Race.java` follow the same rules.

pub mod blocking_style;
pub mod http;
pub mod wake;
mod workload;

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use workload::{Job, Workload};

/// The folder that every contestant runs in.
pub const HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// The file that `files` reads.
pub const PAGE_PATH: &str = "page.txt";
/// What that file holds.
pub const PAGE: &[u8; 4096] = include_bytes!("../../page.txt");
/// The capacity of the channel in `fan-in`.
pub const FAN_IN_CAPACITY: usize = 128;
/// One sleep in `sleep`.
pub const NAP: Duration = Duration::from_millis(1);
/// Where servers listen.
pub const LOOPBACK: &str = "127.0.0.1:0";
/// The carriers or workers of a contestant, unless it is told otherwise.
pub const CARRIERS: u64 = 2;
/// The least length of the warm-up, unless a contestant is told otherwise.
pub const WARM_UP_MS: u64 = 300;

/// The size of the buffers that `echo` reads into.
pub const ECHO_BUFFER: usize = 1024;

/// What `echo` sends.
pub type Message = [u8; 64];

/// The message of a round trip, which differs from the one before.
pub fn message(trip: u64) -> Message {
    [trip as u8; 64]
}

/// The leaves under each child of a Skynet node.
pub fn branches(leaves: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let (end, step) = (leaves.end, (leaves.end - leaves.start).div_ceil(10));
    leaves
        .step_by(step as usize)
        .map(move |first| first..end.min(first + step))
}

/// `naps` if that many can have passed since `start`, and otherwise 0.
pub fn naps_taken(start: Instant, naps: u64) -> u64 {
    if start.elapsed() >= NAP * naps as u32 {
        naps
    } else {
        0
    }
}

/// What one run of a job came to.
pub struct Outcome {
    sum: u64,
    figures: Vec<(&'static str, f64)>,
}

impl From<u64> for Outcome {
    fn from(sum: u64) -> Self {
        Self {
            sum,
            figures: Vec::new(),
        }
    }
}

/// What a contestant is asked to do.
pub struct Heat {
    /// The work.
    pub job: Job,
    /// How many OS threads may run it.
    pub carriers: usize,
    warm_up: Duration,
}

impl Heat {
    /// Reads the command line, and prepares the process.
    pub fn enter() -> Result<Self> {
        let arguments: Vec<String> = std::env::args().collect();
        const USAGE: &str = "arguments: WORKLOAD [THREADS [REPEATS [CARRIERS [WARM_UP_MS]]]]";
        let number = |position: usize, default: u64| match arguments.get(position) {
            Some(text) => text
                .parse::<std::num::NonZero<u64>>()
                .map(u64::from)
                .context(USAGE),
            None => Ok(default),
        };
        let mut job = arguments.get(1).context(USAGE)?.parse::<Workload>()?.job();
        job = job.spread_over(number(2, job.threads)?);
        job.repeats = number(3, job.repeats)?;
        ensure!(
            job.workload != Workload::Skynet || job.repeats == 1,
            "skynet does not repeat"
        );

        std::env::set_current_dir(HOME)?;
        rlimit::increase_nofile_limit(u64::MAX)?;
        // A thread that panics would leave the others waiting until the timeout.
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{}", panic.payload_as_str().unwrap_or("a panic"));
            std::process::exit(1);
        }));
        Ok(Self {
            job,
            carriers: number(4, CARRIERS)? as usize,
            warm_up: Duration::from_millis(number(5, WARM_UP_MS)?),
        })
    }

    /// Warms up, times one call of `run`, checks its sum, and prints the results.
    pub fn run(&self, mut run: impl FnMut(Job) -> Result<Outcome>) -> Result<()> {
        let (tenth, start) = (self.job.shrunk(10), Instant::now());
        while start.elapsed() < self.warm_up {
            tenth.check(run(tenth)?.sum)?;
        }

        let (before, start) = (Usage::now(), Instant::now());
        let Outcome { sum, figures } = run(self.job)?;
        let (seconds, after) = (start.elapsed().as_secs_f64(), Usage::now());
        self.job.check(sum)?;
        let (cpu, peak) = (after.cpu_seconds - before.cpu_seconds, after.peak_bytes);
        print!("sum={sum} seconds={seconds:.6} cpu_seconds={cpu:.6} peak_bytes={peak}");
        for (name, value) in figures {
            print!(" {name}={value:.1}");
        }
        println!();
        Ok(())
    }
}

/// What this process has used so far, without its children.
struct Usage {
    cpu_seconds: f64,
    peak_bytes: i64,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: `rusage` holds only integers, so zeroes are valid, and the call
        // writes to nothing else.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        Self {
            cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak_bytes: usage.ru_maxrss * if cfg!(target_os = "macos") { 1 } else { 1024 },
        }
    }
}
