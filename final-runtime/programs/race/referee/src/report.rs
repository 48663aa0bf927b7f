//! The results, as a table or as CSV.

use crate::standings::{Entry, Row, SECONDS, Summary};

/// One contestant's result in one metric.
struct Line {
    summary: Summary,
    cpu_seconds: f64,
    peak_mib: f64,
    /// Elapsed and CPU nanoseconds.
    per_operation: Option<[f64; 2]>,
    ratio: Option<f64>,
    is_best_peer: bool,
}

impl Line {
    fn of(row: &Row, entry: &Entry, metric: &str) -> Option<Self> {
        let (summary, cpu_seconds) = (entry.summary(metric)?, entry.median("cpu_seconds")?);
        let each = |seconds| seconds * 1e9 / row.job.operations() as f64;
        Some(Self {
            per_operation: (metric == SECONDS).then(|| [summary.median, cpu_seconds].map(each)),
            summary,
            cpu_seconds,
            peak_mib: entry.median("peak_bytes")? / f64::from(1 << 20),
            ratio: row.ratio(entry, metric),
            is_best_peer: row
                .best_peer(metric)
                .is_some_and(|best| best.contestant == entry.contestant),
        })
    }

    /// The cells that both formats end with.
    fn costs(&self) -> [String; 5] {
        let each = |which: usize| cell(self.per_operation.map(|costs| costs[which]), 1);
        [
            cell(Some(self.cpu_seconds), 3),
            cell(Some(self.peak_mib), 1),
            each(0),
            each(1),
            cell(self.ratio, 2),
        ]
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(String::new, |value| format!("{value:.decimals$}"))
}

fn note(row: &Row, entry: &Entry) -> String {
    let caveat = entry.contestant.caveat(row.job.workload);
    let failure = entry.runs.as_ref().err().map(String::as_str);
    failure.or(caveat).unwrap_or_default().into()
}

pub(crate) fn table(rows: &[Row]) {
    println!("\nratio: how many times better ours is. spread: (max - min) / median. *: best peer.");
    println!("\n             median spread runs    cpu s peak MiB    ns/op   cpu/op    ratio");
    for row in rows {
        for metric in row.metrics() {
            let job = row.job;
            println!(
                "{} ({} x {}), {metric}",
                job.workload.name(),
                job.threads,
                job.repeats
            );
            for entry in &row.entries {
                let (name, note) = (entry.contestant.name(), note(row, entry));
                let Some(line) = Line::of(row, entry, metric) else {
                    println!("  {name:6} {note}");
                    continue;
                };
                let Summary {
                    runs,
                    min,
                    median,
                    max,
                } = line.summary;
                let spread = 100.0 * (max - min) / median;
                let median = cell(Some(median), if *metric == SECONDS { 3 } else { 1 });
                let costs = line.costs().map(|cell| format!("{cell:>9}")).concat();
                let mark = if line.is_best_peer { '*' } else { ' ' };
                let text =
                    format!("  {name:6} {median:>10} {spread:5.0}% {runs:4}{costs}{mark} {note}");
                println!("{}", text.trim_end());
            }
        }
    }
}

pub(crate) fn csv(rows: &[Row]) {
    println!(
        "\nworkload,threads,metric,contestant,best,runs,median,min,max,\
         cpu_seconds,peak_mib,ns_per_op,cpu_ns_per_op,ratio"
    );
    for row in rows {
        for metric in row.metrics() {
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
                    "{},{},{metric},{},{best},{runs},{median:.4},{min:.4},{max:.4},{}",
                    row.job.workload.name(),
                    row.job.threads,
                    entry.contestant.name(),
                    line.costs().join(","),
                );
            }
        }
    }
    println!();
    for row in rows {
        for entry in &row.entries {
            let (workload, note) = (row.job.workload.name(), note(row, entry));
            if !note.is_empty() {
                println!("{workload} on {}: {note}", entry.contestant.name());
            }
        }
    }
}

/// The geometric mean of our ratios to the best peer of each scored row.
pub(crate) fn mean(rows: &[Row]) {
    let scored = rows.iter().filter(|row| row.job.workload.is_scored());
    let ratios = scored.map(|row| row.ratio(row.best_peer(SECONDS)?, SECONDS));
    match ratios.collect::<Option<Vec<_>>>().as_deref() {
        Some([]) => {}
        Some(ratios) => {
            let count = ratios.len();
            let mean = ratios.iter().product::<f64>().powf(1.0 / count as f64);
            let behind = ratios.iter().filter(|&&ratio| ratio < 1.0).count();
            println!(
                "\nGeometric mean against each row's best peer: {mean:.2}x (behind on {behind} of {count})"
            );
        }
        None => println!("\nNo geometric mean: a row lacks our result or any peer's."),
    }
}
