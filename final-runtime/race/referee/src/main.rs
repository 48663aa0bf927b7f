//! `cargo race`: builds the contestants, runs them in turn, and compares them.

mod contestant;
mod report;
mod run;
mod standings;

use std::collections::HashMap;
use std::num::NonZeroU64;

use anyhow::{Context, Result, bail};
use clap::Parser;
use race_rules::{CARRIERS, Job, WARM_UP_MS, Workload};

use contestant::{Contestant, Program};
use standings::{Entry, Row};

/// Runs the same workloads on final-runtime and on its peers.
#[derive(Parser)]
#[command(bin_name = "cargo race")]
struct Options {
    /// Any of spawn, yield, ping-pong, fan-in, mutex, skynet, sleep, blocking, files,
    /// echo, http-100, http-10k, wake-idle and wake-loaded [default: all]
    workloads: Vec<Workload>,
    /// Whom to race; ours always runs, so `--peers ours` runs it alone
    #[arg(long, value_delimiter = ',', default_value = "tokio,may,go,jdk,mio")]
    peers: Vec<Contestant>,
    /// Runs of each contestant
    #[arg(long, default_value = "3")]
    rounds: NonZeroU64,
    /// Keep running a peer that takes over three times as long as the best peer
    #[arg(long)]
    all_rounds: bool,
    /// Carriers or workers, for everyone
    #[arg(long, default_value_t = NonZeroU64::new(CARRIERS).unwrap())]
    carriers: NonZeroU64,
    /// Spread each workload over these numbers of threads, such as 1000,10000,100000
    #[arg(long, value_delimiter = ',')]
    threads: Vec<NonZeroU64>,
    /// Do this many times less work
    #[arg(long, default_value = "1")]
    shrink: NonZeroU64,
    /// The least milliseconds of warm-up
    #[arg(long, default_value_t = NonZeroU64::new(WARM_UP_MS).unwrap())]
    warm_up: NonZeroU64,
    /// Seconds after which a run has failed
    #[arg(long, default_value = "20")]
    timeout: NonZeroU64,
    /// Print CSV in place of the table
    #[arg(long)]
    csv: bool,
}

impl Options {
    fn jobs(&self) -> Vec<Job> {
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
    fn field(&self, job: Job) -> impl Iterator<Item = Contestant> {
        let others = self
            .peers
            .iter()
            .copied()
            .filter(|&peer| peer != Contestant::Ours);
        let field = std::iter::once(Contestant::Ours).chain(others);
        field.filter(move |contestant| contestant.enters(job.workload))
    }
}

/// The built contestants, or why each is missing.
type Programs = HashMap<Contestant, Result<Program, String>>;

fn main() -> Result<()> {
    let options = Options::parse();
    let programs = build(&options)?;
    let entry = |contestant| Entry {
        contestant,
        runs: programs[&contestant]
            .as_ref()
            .map(|_| Vec::new())
            .map_err(String::clone),
    };
    let row = |job| Row {
        job,
        entries: options.field(job).map(entry).collect(),
    };
    let mut rows: Vec<_> = options.jobs().into_iter().map(row).collect();

    for round in 0..options.rounds.get() {
        eprintln!("round {} of {}", round + 1, options.rounds);
        for row in &mut rows {
            run_round(row, round as usize, &programs, &options);
        }
    }

    if options.csv {
        report::csv(&rows);
    } else {
        report::table(&rows);
    }
    report::mean(&rows);
    if let Some(row) = rows.iter().find(|row| row.entries[0].runs.is_err()) {
        bail!("final-runtime did not finish {}", row.job.workload.name());
    }
    Ok(())
}

fn build(options: &Options) -> Result<Programs> {
    let referee = std::env::current_exe()?;
    let target = referee
        .ancestors()
        .nth(2)
        .context("the referee is not in a target folder")?;
    let cores = std::thread::available_parallelism()?;
    println!("{} carriers on {cores} cores", options.carriers);

    let mut programs = Programs::new();
    for contestant in options
        .jobs()
        .into_iter()
        .flat_map(|job| options.field(job))
    {
        if programs.contains_key(&contestant) {
            continue;
        }
        let version = contestant
            .toolchain()
            .map_err(|why| format!("missing: {why:#}"));
        let (Ok(status) | Err(status)) = &version;
        println!("{}: {status}", contestant.name());
        let program = match version {
            Ok(_) => Ok(contestant.build(target)?),
            Err(why) => Err(why),
        };
        programs.insert(contestant, program);
    }
    Ok(programs)
}

/// Runs each entry once. A different one goes first in each round.
fn run_round(row: &mut Row, round: usize, programs: &Programs, options: &Options) {
    for turn in 0..row.entries.len() {
        let index = (round + turn) % row.entries.len();
        if !options.all_rounds && row.is_outrun(&row.entries[index]) {
            continue;
        }
        let entry = &mut row.entries[index];
        if let (Ok(program), Ok(runs)) = (&programs[&entry.contestant], &mut entry.runs) {
            match run::run(program, row.job, options) {
                Ok(figures) => runs.push(figures),
                Err(why) => entry.runs = Err(format!("failed: {why:#}")),
            }
        }
    }
}
