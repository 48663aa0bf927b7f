//! Everything that is printed. `anstream` drops the colours when the output is
//! not a terminal, and ignores a pipe that closes early.

mod result;
mod tables;
pub(crate) mod track;
mod watch;

use std::io::{self, IsTerminal};
use std::path::Path;

use anstream::{eprintln, print, println};
use anstyle::{AnsiColor, Style};

use crate::catalog::Exercise;
use crate::{book, files};
use result::folder_options;
pub(crate) use result::{claim, explain, failure, headline, replay, report};
pub(crate) use tables::{class, grades, list};
pub(crate) use watch::watch;

/// Prose is wrapped to this many columns.
pub(crate) const WIDTH: usize = 78;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub(crate) fn error(error: &anyhow::Error) {
    eprintln!("{BAD}error:{BAD:#} {}", harmless(&format!("{error:#}")));
}

pub(crate) fn warning(text: &str) {
    eprintln!("{UNSURE}warning:{UNSURE:#} {}", harmless(text));
}

pub(crate) fn note(text: &str) {
    println!("{text}");
}

pub(crate) fn all_done() {
    let command = format!("cargo learn grade{}", folder_options());
    println!("{GOOD}Every exercise is solved.{GOOD:#} `{command}` adds up your points.");
}

pub(crate) fn statement(exercise: &Exercise, answer: &Path) {
    let (id, meta, points) = (&exercise.id, &exercise.meta, exercise.max_score());
    println!("{BOLD}{id}: {}{BOLD:#}", meta.title);
    println!("{DIM}{}, {}, {points} points{DIM:#}", meta.kind, meta.grade);
    println!("\n{}\n", exercise.statement.trim_end());
    println!("Edit:  {BOLD}{}{BOLD:#}", files::shown(answer));
    let others = [
        ("Given:", "given.rs"),
        ("Tests:", "tests.rs"),
        ("Races:", "races.rs"),
        ("Loom: ", "models.rs"),
    ];
    for (label, name) in others {
        if let Some(path) = exercise.file(name) {
            println!("{label} {}", files::shown(&path));
        }
    }
    println!("Book:  {}\n", book_link(exercise));
}

pub(crate) fn solution(exercise: &Exercise) {
    print!("{}", exercise.source.solution);
}

pub(crate) fn hints(exercise: &Exercise, test: Option<&str>, seen: &[String]) {
    println!("For {}:", test.unwrap_or(&exercise.id));
    for (level, text) in (1..).zip(seen) {
        println!("\n{BOLD}Hint {level} of 3{BOLD:#}");
        println!("{}", textwrap::fill(text.trim(), WIDTH));
    }
    if seen.len() == 3 {
        let (id, options) = (&exercise.id, folder_options());
        println!("\nThat is the last. `cargo learn solution {id}{options}` shows an answer.");
    }
}

fn book_link(exercise: &Exercise) -> String {
    files::shown(&book::locate(&exercise.meta.book))
}

/// Text from a learner's code, with nothing left in it to command the terminal.
fn harmless(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}
