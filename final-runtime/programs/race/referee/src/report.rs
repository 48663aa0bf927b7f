//! The results, as a table for a terminal or as CSV.

use clap::ValueEnum;

use crate::contestant::Contestant;
use crate::metric::{self, Metric, TIME};
use crate::standings::{Entry, Row, Summary};
use crate::targets::{self, Comparison, Goal};

/// One contestant's result in one metric.
struct Line {
    summary: Summary,
    /// CPU seconds, peak MiB, elapsed and CPU nanoseconds for each operation, and the ratio.
    costs: [String; 5],
    is_best_peer: bool,
}

impl Line {
    fn of(row: &Row, entry: &Entry, metric: Metric) -> Option<Self> {
        let median = |name| Some(entry.summary(name)?.median);
        let if_timed = |name| median(name).filter(|_| metric == TIME);
        let ours = row.entries[0].contestant;
        Some(Self {
            summary: entry.summary(metric.name)?,
            costs: [
                cell(median("cpu_seconds"), 3),
                cell(Some(median("peak_bytes")? / f64::from(1 << 20)), 1),
                cell(if_timed(TIME.name), 1),
                cell(if_timed("cpu_ns_per_op"), 1),
                cell(row.ratio(ours, entry.contestant, metric), 2),
            ],
            is_best_peer: row.best(metric, Contestant::is_peer) == Some(entry.contestant),
        })
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(String::new, |value| format!("{value:.decimals$}"))
}

/// A number to about three significant digits, such as `0.76`, `12.5` or `1,230`.
pub(crate) fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match short.abs() {
        ..10.0 => format!("{short:.2}"),
        ..100.0 => format!("{short:.1}"),
        _ => {
            let mut digits = format!("{:.0}", short.abs());
            for at in (1..digits.len()).rev().skip(2).step_by(3) {
                digits.insert(at, ',');
            }
            if short < 0.0 {
                format!("-{digits}")
            } else {
                digits
            }
        }
    }
}

/// What was measured, the target, and whether it is met.
pub(crate) fn verdict(comparison: &Comparison) -> [String; 3] {
    let value = match comparison.goal {
        // A narrow miss must not look the same as its target.
        Goal::Ratio(Some(least)) if rounded(least) == rounded(comparison.value) => {
            format!("{:.3}", comparison.value)
        }
        _ => rounded(comparison.value),
    };
    let (measured, target) = match comparison.goal {
        Goal::Ratio(None) => (format!("{value}×"), "none".into()),
        Goal::Ratio(Some(least)) => (format!("{value}×"), format!("≥ {}×", rounded(least))),
        Goal::AtMost(most, unit) => (format!("{value} {unit}"), format!("≤ {most} {unit}")),
    };
    let met = comparison.is_met();
    let met = met.map_or("", |met| if met { "yes" } else { "**no**" });
    [measured, target, met.into()]
}

pub(crate) fn table(rows: &[Row]) {
    println!("\nratio: how many times better the first line is. spread: (max - min) / median.");
    println!("*: best peer.");
    println!("\n               median spread runs    cpu s peak MiB    ns/op   cpu/op    ratio");
    for row in rows {
        for &metric in metric::of(row.job.workload) {
            let job = row.job;
            let name = job.workload.name();
            println!(
                "{name} ({} x {}), {}",
                job.threads, job.repeats, metric.name
            );
            for entry in &row.entries {
                let name = entry.contestant.name();
                let note = row.note(entry.contestant).unwrap_or_default();
                let Some(line) = Line::of(row, entry, metric) else {
                    println!("  {name:8} {note}");
                    continue;
                };
                let Summary {
                    runs,
                    min,
                    median,
                    max,
                } = line.summary;
                let spread = Some(100.0 * (max - min) / median.abs());
                let spread = cell(spread.filter(|spread| spread.is_finite()), 0);
                let costs = line.costs.map(|cell| format!("{cell:>9}")).concat();
                let mark = if line.is_best_peer { '*' } else { ' ' };
                let text =
                    format!("  {name:8} {median:10.2} {spread:>5}% {runs:4}{costs}{mark} {note}");
                println!("{}", text.trim_end());
            }
        }
    }
    println!();
    for comparison in targets::compare(rows) {
        let [measured, target, met] = verdict(&comparison);
        let text = format!("{:56} {measured:>10} {target:>9} {met}", comparison.label);
        println!("{}", text.trim_end());
    }
}

pub(crate) fn csv(rows: &[Row]) {
    println!(
        "\nworkload,threads,metric,contestant,best,runs,median,min,max,\
         cpu_seconds,peak_mib,ns_per_op,cpu_ns_per_op,ratio"
    );
    for row in rows {
        for &metric in metric::of(row.job.workload) {
            for entry in &row.entries {
                let Some(line) = Line::of(row, entry, metric) else {
                    continue;
                };
                let Summary {
                    runs,
                    min,
                    median,
                    max,
                } = line.summary;
                let best = if line.is_best_peer { "yes" } else { "no" };
                println!(
                    "{},{},{},{},{best},{runs},{median:.4},{min:.4},{max:.4},{}",
                    row.job.workload.name(),
                    row.job.threads,
                    metric.name,
                    entry.contestant.name(),
                    line.costs.join(","),
                );
            }
        }
    }
    println!();
    for row in rows {
        for &contestant in Contestant::value_variants() {
            if let Some(note) = row.note(contestant) {
                println!("{} on {}: {note}", row.title(), contestant.name());
            }
        }
    }
}
