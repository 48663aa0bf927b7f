//! `cargo race`: builds the contestants, runs them in turn, and compares them.

mod contestant;
mod options;
mod report;
mod run;
mod standings;
mod toolchain;

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use clap::Parser;

use contestant::Contestant;
use options::Options;
use standings::{Entry, Row};
use toolchain::Program;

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
