//! One run of a contestant: its command line, the warm-up, the clocks and the line of results.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::usage::Usage;
use crate::{HOME, Job, Workload};

/// The carriers or workers of a contestant, unless it is told otherwise.
pub const CARRIERS: u64 = 2;
/// The least length of the warm-up, unless a contestant is told otherwise.
pub const WARM_UP_MS: u64 = 300;

/// What one run of a job came to.
pub struct Outcome {
    pub(crate) sum: u64,
    pub(crate) figures: Vec<(&'static str, f64)>,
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
