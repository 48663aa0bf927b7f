//! The result of grading one answer.

use std::{env, path};

use anstream::println;

use super::{BAD, BOLD, DIM, GOOD, UNSURE, book_link, harmless};
use crate::catalog::Exercise;
use crate::grade::{Report, Status};
use crate::program::Failure;
use crate::run::{Class, Outcome, Verdict};

/// The first of the compiler's errors matter most, and the last of the output.
const ERROR_LINES: usize = 50;
const OUTPUT_LINES: usize = 15;

pub(crate) fn report(exercise: &Exercise, report: &Report) {
    for tier in &report.tiers {
        let (style, word) = match tier.status {
            Status::Passed => (GOOD, "passed"),
            Status::Failed => (BAD, "failed"),
            Status::Skipped => (UNSURE, "skipped"),
        };
        let points = format!("{}/{}", tier.score, tier.max_score);
        let (name, note) = (tier.name, harmless(&tier.note));
        println!("  {name:<10} {style}{word:<8}{style:#}{points:>5}  {DIM}{note}{DIM:#}");
    }
    if let Some(reason) = &report.unchecked {
        let text = format!(
            "The race tests could not judge this answer: {}.",
            harmless(reason)
        );
        println!(
            "\n{UNSURE}{}{UNSURE:#}",
            textwrap::fill(&text, super::WIDTH)
        );
    }
    if let Some(found) = &report.failure {
        failure(exercise, found);
    }
    let style = if report.passed() { GOOD } else { BOLD };
    let (id, score, max) = (&exercise.id, report.score, report.max_score);
    println!("\n{style}{id}: {score} of {max} points{style:#}");
}

pub(crate) fn headline(failure: &Failure) -> String {
    match (&failure.test, failure.optimised) {
        (None, _) => failure.class.to_string(),
        (Some(test), true) => format!("{} in {test}, when optimised", failure.class),
        (Some(test), false) => format!("{} in {test}", failure.class),
    }
}

/// What went wrong, and the last that the test printed.
pub(crate) fn explain(failure: &Failure) {
    println!("\n{BAD}{}{BAD:#}\n", headline(failure));
    let lines: Vec<_> = failure.message.lines().collect();
    if failure.class == Class::CompileError && lines.len() > ERROR_LINES {
        quote(&lines[..ERROR_LINES].join("\n"));
        println!(
            "  {DIM}(and {} more lines){DIM:#}",
            lines.len() - ERROR_LINES
        );
    } else {
        quote(&failure.message);
    }
    let output: Vec<_> = failure.output.lines().collect();
    if !output.is_empty() {
        println!("\n  {DIM}The last that it printed:{DIM:#}");
        for line in &output[output.len().saturating_sub(OUTPUT_LINES)..] {
            quote(&line.chars().take(200).collect::<String>());
        }
    }
}

pub(crate) fn failure(exercise: &Exercise, failure: &Failure) {
    explain(failure);
    let (id, options) = (&exercise.id, folder_options());
    println!("\nRead:   {}", book_link(exercise));
    println!("Hint:   cargo learn hint {id}{options}");
    if let Some(test) = &failure.test {
        let release = if failure.optimised { " --release" } else { "" };
        println!("Replay: cargo learn check {id} --test {test}{release}{options}");
    }
}

pub(crate) fn replay(test: &str, outcome: &Outcome) {
    if !outcome.output.is_empty() {
        println!("{}\n", harmless(&outcome.output));
    }
    match &outcome.verdict {
        Verdict::Passed => println!("{GOOD}{test} passed{GOOD:#}"),
        Verdict::Skipped(why) => println!("{UNSURE}{test} skipped{UNSURE:#}: {}", harmless(why)),
        Verdict::Failed(class, message) => {
            println!("{BAD}{class} in {test}{BAD:#}\n");
            quote(message);
        }
    }
}

/// One line of `verify`.
pub(crate) fn claim(id: &str, result: Result<&str, &anyhow::Error>) {
    match result {
        Ok(seen) => println!("{GOOD}ok{GOOD:#}     {id}: {seen}"),
        Err(error) => println!(
            "{BAD}FAILED{BAD:#} {id}: {}",
            harmless(&format!("{error:#}"))
        ),
    }
}

/// Prints text from a test or the compiler, indented, with its paths made short.
fn quote(text: &str) {
    let here = env::current_dir().unwrap_or_default();
    let mut text = harmless(text);
    if here.parent().is_some() {
        text = text.replace(&format!("{}/", here.display()), "");
    }
    for line in text.lines() {
        println!("{}", format!("  {line}").trim_end());
    }
}

/// This run's `--work` and `--catalog`, quoted for a shell: a suggested command
/// must reach the same files, from any folder.
pub(super) fn folder_options() -> String {
    let mut options = String::new();
    let mut arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    while let Some(argument) = arguments.next() {
        let (name, value) = match argument.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (argument.as_str(), None),
        };
        if matches!(name, "--work" | "--catalog") {
            let value = value.or_else(|| arguments.next()).unwrap_or_default();
            let value = path::absolute(&value).map_or(value, |path| path.display().to_string());
            options += &format!(" {name}='{}'", value.replace('\'', r"'\''"));
        }
    }
    options
}
