//! The workloads, their sizes, and the sum that each must come to.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};

/// A kind of work. The README says what each does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Workload {
    Spawn,
    Yield,
    PingPong,
    FanIn,
    Mutex,
    Skynet,
    Sleep,
    Blocking,
    Files,
    Echo,
    Http100,
    Http10k,
    WakeIdle,
    WakeLoaded,
}

use Workload::*;

/// Each workload's name, threads and repeats.
const TABLE: [(Workload, &str, u64, u64); 14] = [
    (Spawn, "spawn", 1_000, 1_000),
    (Yield, "yield", 1_000, 5_000),
    (PingPong, "ping-pong", 100, 20_000),
    (FanIn, "fan-in", 100, 20_000),
    (Mutex, "mutex", 1_000, 5_000),
    (Skynet, "skynet", 1_000_000, 1),
    (Sleep, "sleep", 10_000, 100),
    (Blocking, "blocking", 100, 1_000),
    (Files, "files", 100, 1_000),
    (Echo, "echo", 100, 2_000),
    (Http100, "http-100", 100, 1),
    (Http10k, "http-10k", 10_000, 3),
    (WakeIdle, "wake-idle", 1, 2_000),
    (WakeLoaded, "wake-loaded", 100, 2_000),
];

impl Workload {
    /// Every workload, in the order of the report.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|entry| entry.0)
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// The workload at its standard size.
    pub fn job(self) -> Job {
        let (workload, _, threads, repeats) = TABLE[self as usize];
        Job {
            workload,
            threads,
            repeats,
        }
    }

    /// Whether the runtime, and not the kernel, sets the pace. These make up the mean.
    pub fn is_scored(self) -> bool {
        self as usize <= Blocking as usize
    }

    /// Whether its result is the time that it takes.
    pub fn is_timed(self) -> bool {
        self as usize <= Echo as usize
    }
}

impl FromStr for Workload {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all()
            .find(|workload| workload.name() == name)
            .with_context(|| {
                let names: Vec<_> = Self::all().map(Self::name).collect();
                format!("`{name}` is not one of {}", names.join(", "))
            })
    }
}

/// A workload at some size.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// What to do.
    pub workload: Workload,
    /// How many threads, pairs, leaves or connections do it.
    pub threads: u64,
    /// How often each does it. For HTTP, the seconds of load.
    pub repeats: u64,
}

impl Job {
    /// How many operations it comes to.
    pub fn operations(self) -> u64 {
        self.threads * self.repeats
    }

    /// The job with `factor` times less work.
    pub fn shrunk(mut self, factor: u64) -> Self {
        if matches!(self.workload, Skynet | Http100 | Http10k) {
            self.threads = self.threads.div_ceil(factor);
        }
        self.repeats = self.repeats.div_ceil(factor);
        self
    }

    /// The job on so many threads, which share out the same operations where they can.
    pub fn spread_over(self, threads: u64) -> Self {
        let repeats = match self.workload {
            shared if shared.is_timed() && shared != Skynet => self.operations().div_ceil(threads),
            _ => self.repeats,
        };
        Self {
            threads,
            repeats,
            ..self
        }
    }

    /// Fails unless `sum` is what the job comes to when nothing is lost or repeated.
    pub fn check(self, sum: u64) -> Result<()> {
        let sum_below = |limit: u64| limit * (limit - 1) / 2;
        let expected = match self.workload {
            Spawn | Skynet => self.repeats * sum_below(self.threads),
            FanIn | Blocking => self.threads * sum_below(self.repeats),
            Yield | PingPong | Mutex | Sleep | Files | Echo => self.operations(),
            Http100 | Http10k => self.threads,
            WakeIdle | WakeLoaded => self.repeats,
        };
        ensure!(sum == expected, "wrong result: {sum}, not {expected}");
        Ok(())
    }
}
