//! `cargo learn`: shows, grades and verifies the exercises.
//!
//! An exercise is a folder in the [`catalog`]. Its starter goes to the learner's
//! [`work`] folder. To grade a file, [`glue`] joins it to the project's tests,
//! [`compile`] builds that into a [`program`], [`run`] supervises one test at a
//! time and names its failure, and [`grade`] adds up the tiers. [`verify`] grades
//! the starter, the solution and the wrong answers in just the same way.

mod alias;
mod book;
mod catalog;
mod chapters;
mod commands;
mod compile;
mod files;
mod glue;
mod grade;
mod gradebook;
mod parallel;
mod program;
mod progress;
mod run;
mod source;
mod track;
mod ui;
mod verify;
mod work;

use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use catalog::Catalog;
use commands::Session;

/// Graded exercises on building virtual threads.
///
/// With no command, shows the next exercise and regrades it on each save.
/// An ID may be shortened to any part that only one exercise has.
/// Without one, show, check and hint take the exercise that you last checked.
#[derive(Parser)]
#[command(name = "learn", bin_name = "cargo learn", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Keep the answers in this folder [default: the work folder that you are in, or exercises/work]
    #[arg(long, global = true, value_name = "DIR")]
    work: Option<PathBuf>,
    /// Take the exercises from this folder [default: exercises/catalog]
    #[arg(long, global = true, value_name = "DIR")]
    catalog: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Regrade on each save, starting at an exercise or a chapter (ch04)
    Watch { start: Option<String> },
    /// List the exercises, with the points of their last check
    List,
    /// Print an exercise's statement
    Show { id: Option<String> },
    /// Grade one exercise; the exit status is 0 only for full marks
    Check {
        id: Option<String>,
        /// Replay only this test, with all its output
        #[arg(long, value_name = "NAME")]
        test: Option<String>,
        /// Build that test with optimisation, as the release tier does
        #[arg(long, requires = "test")]
        release: bool,
    },
    /// Give the next of three hints for the test that fails
    Hint { id: Option<String> },
    /// Print the reference solution; your file is left alone
    Solution { id: String },
    /// Start an exercise afresh, keeping a backup of your file
    Reset { id: String },
    /// Build a runtime of your own from an empty crate, stage by stage
    Build {
        #[command(subcommand)]
        command: Option<track::Command>,
    },
    /// Regrade everything, and give points by chapter and in total
    Grade {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Grade each folder in this one as a student's work, and print CSV
        #[arg(long, value_name = "DIR", conflicts_with_all = ["json", "work"])]
        class: Option<PathBuf>,
    },
    /// For authors: prove that starters and wrong answers fail and solutions pass
    Verify {
        /// Exercises, chapters (ch04), track, track:STAGE, mistakes or checksums [default: all]
        ids: Vec<String>,
        /// Also print each expected failure, as a learner would see it
        #[arg(long)]
        show: bool,
    },
}

fn main() -> ExitCode {
    match dispatch(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            ui::error(&error);
            ExitCode::from(2)
        }
    }
}

/// Runs the command, and says whether what it checked passed.
fn dispatch(arguments: Arguments) -> Result<bool> {
    let folder = |given: Option<PathBuf>, default| {
        path::absolute(given.unwrap_or_else(|| files::root().join(default)))
    };
    let has_own_catalog = arguments.catalog.is_some();
    let catalog = Catalog::open(folder(arguments.catalog, "exercises/catalog")?)?;
    let work = arguments.work.or_else(alias::surrounding_work);
    let work = work::Work::new(folder(work, "exercises/work")?);
    if let Some(Command::Verify { ids, show }) = &arguments.command {
        // Before the rest is loaded, which may be half written.
        return verify_all(&catalog, ids, *show, has_own_catalog);
    }
    // Without Git, the chapters must be copied before the reader changes them. A command that
    // needs them reports a failure itself.
    _ = chapters::reference();
    if let Some(Command::Build { command }) = arguments.command {
        return track::Learner::run(&work.folder, command);
    }

    let session = Session::new(catalog, work)?;
    match arguments.command {
        None if !ui::is_interactive() => return session.check_next(),
        None => ui::watch(&session, None)?,
        Some(Command::Watch { start }) => ui::watch(&session, start.as_deref())?,
        Some(Command::List) => session.list()?,
        Some(Command::Show { id }) => session.show(session.find_or_current(id.as_deref())?)?,
        Some(Command::Check { id, test, release }) => {
            let exercise = session.find_or_current(id.as_deref())?;
            return match test {
                Some(test) => session.replay(exercise, &test, release),
                None => session.check(exercise),
            };
        }
        Some(Command::Hint { id }) => session.hint(session.find_or_current(id.as_deref())?)?,
        Some(Command::Solution { id }) => ui::solution(session.find(&id)?),
        Some(Command::Reset { id }) => session.reset(session.find(&id)?)?,
        Some(Command::Grade { json, class }) => match class {
            Some(class) => gradebook::grade_class(&session, &path::absolute(class)?)?,
            None => gradebook::grade_one(&session, json)?,
        },
        Some(Command::Verify { .. } | Command::Build { .. }) => unreachable!("handled above"),
    }
    Ok(true)
}

/// Verifies the exercises and the other parts that are named. With no name
/// it verifies everything, or only the exercises if the catalog is another one.
fn verify_all(
    catalog: &Catalog,
    ids: &[String],
    show: bool,
    has_own_catalog: bool,
) -> Result<bool> {
    let whole = ["checksums", "track", "mistakes"];
    let is_part = |id: &String| whole.contains(&id.as_str()) || id.starts_with("track:");
    let (mut parts, exercises): (Vec<_>, Vec<_>) = ids.iter().cloned().partition(is_part);
    if ids.is_empty() && !has_own_catalog {
        parts = whole.map(String::from).into();
    }
    let mut holds = true;
    if ids.is_empty() || !exercises.is_empty() {
        holds = verify::verify(catalog, &exercises, show)?;
    }
    for part in parts {
        holds &= match part.as_str() {
            "checksums" => verify::checksums()?,
            _ => track::verify(&part, show)?,
        };
    }
    Ok(holds)
}
