//! Watch mode: show an exercise, and regrade it on each save.
//!
//! Commands are whole lines, so the terminal stays in its ordinary mode, and
//! there is nothing to put right after Ctrl-C.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{fs, io, thread};

use anstream::println;
use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher};

use super::{BOLD, DIM};
use crate::catalog::Exercise;
use crate::commands::Session;
use crate::files;

/// An editor saves in several steps, and may remove the file in between.
pub(super) const SETTLE: Duration = Duration::from_millis(50);

const KEYS: &str = "h hint, n next, s statement, l list, r regrade, q quit, or an ID or chapter";

pub(super) enum Event {
    Touched,
    Typed(String),
}

pub(crate) fn watch(session: &Session, start: Option<&str>) -> Result<()> {
    let progress = session.open()?;
    let mut current = match start {
        Some(typed) => Some(choose(session, typed)?),
        None => session.next(&progress),
    };
    if current.is_none() {
        super::all_done();
    }
    let (sender, events) = mpsc::channel();
    read_lines(sender.clone());
    while let Some(exercise) = current {
        current = stay_on(session, exercise, &sender, &events)?;
    }
    Ok(())
}

/// Regrades one exercise until the learner quits, or moves to the one returned.
fn stay_on<'a>(
    session: &'a Session,
    exercise: &Exercise,
    sender: &Sender<Event>,
    events: &Receiver<Event>,
) -> Result<Option<&'a Exercise>> {
    session.update(|progress| progress.current = Some(exercise.id.clone()))?;
    session.show(exercise)?;
    let answer = session.work.answer(exercise);
    let sender = sender.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Grading reads the file, and that is no reason to grade again.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            _ = sender.send(Event::Touched);
        }
    })?;
    // The folder, not the file, which many editors replace with a new one.
    let folder = answer.parent().context("a file has a folder")?;
    let watching = watcher.watch(folder, RecursiveMode::NonRecursive);
    watching.with_context(|| format!("cannot watch {}", files::shown(folder)))?;

    loop {
        let graded = fs::read(&answer).ok();
        let report = session.grade(exercise)?;
        super::report(exercise, &report);
        if report.passed() {
            let (id, options) = (&exercise.id, super::folder_options());
            println!(
                "Solved. Compare with `cargo learn solution {id}{options}`, or type n to go on."
            );
        }
        loop {
            println!("\nSave {BOLD}{}{BOLD:#} to regrade.", files::shown(&answer));
            println!("{DIM}Type, then Enter: {KEYS}.{DIM:#}");
            let line = loop {
                match events.recv()? {
                    Event::Typed(line) => break line,
                    Event::Touched if fs::read(&answer).ok() == graded => {}
                    Event::Touched => {
                        thread::sleep(SETTLE);
                        if answer.exists() {
                            break "r".into();
                        }
                    }
                }
            };
            println!("\n{DIM}{}{DIM:#}", "-".repeat(72));
            match line.trim() {
                "r" | "" => break,
                "q" | "quit" => return Ok(None),
                "h" | "hint" => session.hint_on(exercise, &report)?,
                "s" => session.show(exercise)?,
                "l" | "list" => session.list()?,
                "n" | "next" => {
                    let progress = session.open()?;
                    let mut later = session.from(Some(&exercise.id)).skip(1);
                    match later.find(|other| !progress.passed(&other.id)) {
                        Some(next) => return Ok(Some(next)),
                        None if report.passed() => super::all_done(),
                        None => println!("This is the only one left."),
                    }
                }
                typed => match choose(session, typed) {
                    Ok(chosen) => return Ok(Some(chosen)),
                    Err(error) => super::error(&error),
                },
            }
        }
    }
}

/// The exercise that `typed` names, or the first unsolved one of that chapter.
fn choose<'a>(session: &'a Session, typed: &str) -> Result<&'a Exercise> {
    let (ids, progress) = (session.catalog.select(typed)?, session.open()?);
    let named = session.exercises.iter().filter(|e| ids.contains(&&*e.id));
    let first = named.min_by_key(|exercise| progress.passed(&exercise.id));
    Ok(first.expect("a selection is never empty"))
}

/// Passes on each line of input. Its end is a command to quit.
pub(super) fn read_lines(sender: Sender<Event>) {
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        for line in lines.chain(["q".into()]) {
            _ = sender.send(Event::Typed(line));
        }
    });
}
