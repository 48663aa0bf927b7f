//! Recorded runs: files in `outputs/` that hold `$ command` and what it printed.
//!
//! The name says how to treat one. `.measured.` marks output that differs from
//! run to run, and `.fails.` a command that is meant to fail.

use std::fs;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use crate::book::{Book, Filter, read};

/// A backstop against a hang. It has room for the whole race, and for compiling that first.
const TIME_LIMIT: Duration = Duration::from_secs(1800);

static REGISTRY_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"/\S*/registry/src/[^/\s]+/").unwrap());
static THREAD_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(thread '.*') \(\d+\)").unwrap());
static TEST_TIME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(; finished in) \S+").unwrap());

pub(crate) struct Output {
    path: PathBuf,
    pub(crate) command: String,
    pub(crate) printed: String,
}

impl Output {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let text = read(path)?;
        let (first, printed) = text.split_once('\n').unwrap_or((&text, ""));
        let command = first.strip_prefix("$ ");
        Ok(Self {
            path: path.to_owned(),
            command: command
                .context("the first line must be `$ COMMAND`")?
                .into(),
            printed: printed.into(),
        })
    }

    fn is_marked(&self, mark: &str) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').skip(1).any(|part| part == mark)
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.is_marked("measured")
    }

    /// Fails unless the file holds exactly what its command prints today.
    pub(crate) fn verify(&self, book: &Book) -> Result<()> {
        ensure!(
            !self
                .command
                .split_whitespace()
                .any(|word| word == "--release"),
            "a checked output must use the debug profile; drop --release or name it .measured.txt"
        );
        let (recorded, fresh) = (steady(&self.printed), steady(&self.run(book)?));
        let same = recorded
            .lines()
            .zip(fresh.lines())
            .take_while(|(a, b)| a == b)
            .count();
        ensure!(
            recorded == fresh,
            "stale at line {}; run `cargo book record`\n  recorded: {}\n  printed:  {}",
            same + 2,
            recorded.lines().nth(same).unwrap_or("(nothing)"),
            fresh.lines().nth(same).unwrap_or("(nothing)"),
        );
        Ok(())
    }

    fn run(&self, book: &Book) -> Result<String> {
        self.run_as(&self.command, book)
    }

    /// Runs `command` in place of the file's own, and gives what a reader would see in a terminal.
    pub(crate) fn run_as(&self, command: &str, book: &Book) -> Result<String> {
        let (status, printed) = execute(command, book.workspace())?;
        let mut printed = without_local_paths(&printed, book);
        if !printed.is_empty() && !printed.ends_with('\n') {
            printed.push('\n');
        }
        match (status.success(), self.is_marked("fails")) {
            (true, false) => Ok(printed),
            (true, true) => bail!("`{command}` was meant to fail, but succeeded"),
            (false, false) => bail!(
                "`{command}` failed ({status}); if it is meant to, name the file .fails.txt\n{printed}"
            ),
            (false, true) => Ok(match status.signal() {
                Some(signal) => format!("{printed}[killed by signal {signal}]\n"),
                None => format!("{printed}[exit status {}]\n", status.code().unwrap_or(1)),
            }),
        }
    }
}

pub(crate) fn record(book: &Book, filter: &Filter) -> Result<()> {
    let files = book.files("outputs", "txt", filter)?;
    ensure!(!files.is_empty(), "no file in outputs/ matches {filter}");
    for file in files {
        let output = Output::load(&file).with_context(|| book.name(&file))?;
        let printed = output.run(book).with_context(|| book.name(&file))?;
        fs::write(&file, format!("$ {}\n{printed}", output.command))?;
        println!("recorded {}", book.name(&file));
    }
    Ok(())
}

fn execute(command: &str, folder: &Path) -> Result<(ExitStatus, String)> {
    // One file for both streams keeps their lines in order.
    let mut log = tempfile::tempfile()?;
    let mut child = Command::new("bash")
        .args(["-o", "pipefail", "-c", command])
        .current_dir(folder)
        .env("CARGO_TERM_QUIET", "true")
        .env("CARGO_TERM_COLOR", "never")
        .env_remove("RUST_BACKTRACE")
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()
        .context("cannot start bash")?;

    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > TIME_LIMIT {
            child.kill()?;
            child.wait()?;
            bail!("`{command}` was still running after {TIME_LIMIT:?}");
        }
        thread::sleep(Duration::from_millis(20));
    };

    let mut printed = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut printed)?;
    Ok((status, String::from_utf8_lossy(&printed).into_owned()))
}

/// Shortens the paths that depend on where things are installed.
fn without_local_paths(printed: &str, book: &Book) -> String {
    let mut printed = REGISTRY_PATH.replace_all(printed, "").into_owned();
    if book.target().is_absolute() {
        printed = printed.replace(&format!("{}/", book.target().display()), "target/");
    }
    printed.replace(&format!("{}/", book.workspace().display()), "")
}

/// Drops the two things that vary in an otherwise repeatable run: the OS
/// thread id in a panic message, and the test harness's time.
fn steady(printed: &str) -> String {
    let printed = THREAD_ID.replace_all(printed, "$1");
    TEST_TIME.replace_all(&printed, "$1").into_owned()
}
