//! The command line, and the jobs and contestants that it asks for.

use std::num::NonZeroU64;

use clap::Parser;
use race_rules::{CARRIERS, Job, WARM_UP_MS, Workload};

use crate::contestant::Contestant;

/// Runs the same workloads on final-runtime and on its peers.
#[derive(Parser)]
#[command(bin_name = "cargo race")]
pub(crate) struct Options {
    /// Any of spawn, yield, ping-pong, fan-in, mutex, skynet, sleep, blocking, files,
    /// echo, http-100, http-10k, wake-idle and wake-loaded [default: all]
    workloads: Vec<Workload>,
    /// Whom to race; ours always runs, so `--peers ours` runs it alone
    #[arg(long, value_delimiter = ',', default_value = "tokio,may,go,jdk,mio")]
    peers: Vec<Contestant>,
    /// Runs of each contestant
    #[arg(long, default_value = "3")]
    pub(crate) rounds: NonZeroU64,
    /// Keep running a peer that takes over three times as long as the best peer
    #[arg(long)]
    pub(crate) all_rounds: bool,
    /// Carriers or workers, for everyone
    #[arg(long, default_value_t = NonZeroU64::new(CARRIERS).unwrap())]
    pub(crate) carriers: NonZeroU64,
    /// Spread each workload over these numbers of threads, such as 1000,10000,100000
    #[arg(long, value_delimiter = ',')]
    threads: Vec<NonZeroU64>,
    /// Do this many times less work
    #[arg(long, default_value = "1")]
    shrink: NonZeroU64,
    /// The least milliseconds of warm-up
    #[arg(long, default_value_t = NonZeroU64::new(WARM_UP_MS).unwrap())]
    pub(crate) warm_up: NonZeroU64,
    /// Seconds after which a run has failed
    #[arg(long, default_value = "20")]
    pub(crate) timeout: NonZeroU64,
    /// Print CSV in place of the table
    #[arg(long)]
    pub(crate) csv: bool,
}

impl Options {
    pub(crate) fn jobs(&self) -> Vec<Job> {
        let chosen =
            |workload: &Workload| self.workloads.is_empty() || self.workloads.contains(workload);
        let sizes = |job: Job| match self.threads.as_slice() {
            [] => vec![job],
            counts => counts
                .iter()
                .map(|count| job.spread_over(count.get()))
                .collect(),
        };
        let jobs = Workload::all()
            .filter(chosen)
            .map(Workload::job)
            .flat_map(sizes);
        jobs.map(|job| job.shrunk(self.shrink.get())).collect()
    }

    /// Who runs `job`, ours first.
    pub(crate) fn field(&self, job: Job) -> impl Iterator<Item = Contestant> {
        let others = self
            .peers
            .iter()
            .copied()
            .filter(|&peer| peer != Contestant::Ours);
        let field = std::iter::once(Contestant::Ours).chain(others);
        field.filter(move |contestant| contestant.enters(job.workload))
    }
}
