//! The results as the performance page shows them. The page includes each part by its anchor,
//! and its plots are drawn from the CSV at the end.

use clap::ValueEnum;
use race_rules::Workload;

use crate::contestant::Contestant::{self, Ours, OursStd, Threads};
use crate::metric::{self, MEMORY, Metric, P99, PER_CPU};
use crate::report::{rounded, verdict};
use crate::standings::Row;
use crate::targets::{self, Comparison, Goal, SECTIONS, Section};

pub(crate) fn print(rows: &[Row], setup: &[String]) {
    let comparisons = targets::compare(rows);
    part("headline", || {
        print!("{}", headline(rows).unwrap_or_default())
    });
    part("losses", || {
        let verdicts = || comparisons.iter().filter_map(Comparison::is_met);
        let (met, all) = (verdicts().filter(|&met| met).count(), verdicts().count());
        println!("This run meets {met} of its {all} targets.\n");
        comparison_table(comparisons.iter().filter(|each| each.is_loss()));
    });
    for section in SECTIONS {
        let own = comparisons.iter().filter(|each| each.section == section);
        part(section.name, || comparison_table(own));
        part(&format!("{}-figures", section.name), || {
            figures(rows, section)
        });
    }
    part("setup", || {
        setup.iter().for_each(|line| println!("- {line}"))
    });

    println!("plot,comparison,value");
    for each in &comparisons {
        // A plot shows ratios or costs, but not both. Memory is plotted as ratios.
        if !matches!(each.goal, Goal::AtMost(_, "KiB")) {
            println!("{},{},{:.6}", each.section.name, each.label, each.value);
        }
    }
}

fn part(anchor: &str, print: impl FnOnce()) {
    println!("<!-- ANCHOR: {anchor} -->");
    print();
    println!("<!-- ANCHOR_END: {anchor} -->\n");
}

fn headline(rows: &[Row]) -> Option<String> {
    let service = |workload| {
        let row = Row::only(rows, workload)?;
        let ratio = |metric| row.ratio(OursStd, Threads, metric);
        Some((ratio(PER_CPU)?, ratio(P99)?.recip(), row.job.threads))
    };
    let (low, low_p99, few) = service(Workload::Service200)?;
    let (high, high_p99, many) = service(Workload::Service2k)?;
    let memory = |workload| Row::only(rows, workload)?.entry(Ours)?.median(MEMORY);
    let (ordinary, compact) = (memory(Workload::Asleep)?, memory(Workload::Million)?);
    let mean = targets::mean(rows)?;
    Some(format!(
        "An HTTP service on unchanged `postgres`, `r2d2`, `redis` and `ureq` serves **{low:.2} times** as\n\
         many requests per CPU second as on OS threads at {few} connections, and **{high:.2} times** at {}.\n\
         Its p99 latency is {low_p99:.2} and {high_p99:.2} times as long as theirs.\n\
         Over seven scheduler workloads, the library has {mean:.2} times the speed of the best of tokio, Go,\n\
         the JDK and may on each, as a geometric mean. A sleeping thread takes {ordinary:.1} KiB with its page\n\
         table. A compact thread, which is `unsafe` to start, takes {compact:.1} KiB.\n",
        rounded(many as f64),
    ))
}

fn comparison_table<'a>(comparisons: impl Iterator<Item = &'a Comparison>) {
    println!("| comparison | measured | target | met |\n|---|--:|--:|---|");
    for each in comparisons {
        println!("| {} | {} |", each.label, verdict(each).join(" | "));
    }
}

/// Every contestant's figures in the section's rows, and the notes on them.
fn figures(rows: &[Row], section: Section) {
    let is_shown = |row: &&Row| section.workloads.contains(&row.job.workload);
    let rows = || rows.iter().filter(is_shown);
    let everyone = || Contestant::value_variants().iter().copied();
    let ran = |&who: &Contestant| rows().any(|row| row.entry(who).is_some());
    let field: Vec<_> = everyone().filter(ran).collect();
    let names: String = field.iter().map(|who| who.name() + " | ").collect();
    println!("| workload | {}", names.trim_end());
    println!("|---|{}", "--:|".repeat(field.len()));
    for row in rows() {
        for &metric in metric::of(row.job.workload) {
            let cells: Vec<_> = field.iter().map(|&who| cell(row, who, metric)).collect();
            let (title, label) = (row.title(), metric.label);
            println!(
                "| {title}<br><small>{label}</small> | {} |",
                cells.join(" | ")
            );
        }
    }
    println!();
    for row in rows() {
        for (who, note) in everyone().filter_map(|who| Some((who, row.note(who)?))) {
            println!("- {} on {}: {note}.", row.title(), who.name());
        }
    }
}

fn cell(row: &Row, who: Contestant, metric: Metric) -> String {
    let Some(entry) = row.entry(who) else {
        return "not run".into();
    };
    let Some(summary) = entry.summary(metric.name) else {
        return "no result".into();
    };
    let is_best = row.entries.len() > 1 && row.best(metric, |_| true) == Some(who);
    let mark = if is_best { "**" } else { "" };
    let [median, half_range] = [summary.median, (summary.max - summary.min) / 2.0].map(rounded);
    format!("{mark}{median}{mark}<br><small>±{half_range}</small>")
}
