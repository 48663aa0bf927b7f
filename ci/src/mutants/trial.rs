//! One run of one model, in a process of its own, since a model that fails often aborts.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use wait_timeout::ChildExt;

use super::plant::SWITCH;

/// The slowest model takes seconds. This is only a backstop.
const PATIENCE: Duration = Duration::from_secs(300);

/// The test program of the scratch copy.
pub(super) struct Models {
    program: PathBuf,
    /// Where each run leaves what it printed.
    folder: PathBuf,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Passed,
    /// With the message of its first panic.
    Failed(String),
    Unknown,
    Crashed,
    Hung,
}

impl Models {
    pub(super) fn new(program: PathBuf, folder: PathBuf) -> Self {
        Self { program, folder }
    }

    pub(super) fn run(&self, model: &str, mutant: Option<usize>) -> Result<Verdict> {
        let number = mutant.unwrap_or(0).to_string();
        let mut test = Command::new(&self.program);
        test.args(["--exact", "--nocapture", &format!("models::{model}")])
            .current_dir(&self.folder)
            .env(SWITCH, &number)
            .env("RUST_BACKTRACE", "0");
        let log = self.folder.join(format!("{number}-{model}.log"));
        judge(test, &log, PATIENCE)
    }
}

fn judge(mut test: Command, log: &Path, patience: Duration) -> Result<Verdict> {
    let output = File::create(log)?;
    let mut child = test.stdout(output.try_clone()?).stderr(output).spawn()?;
    let Some(status) = child.wait_timeout(patience)? else {
        child.kill()?;
        child.wait()?;
        return Ok(Verdict::Hung);
    };
    let output = fs::read_to_string(log)?;
    let mut from_panic = output
        .lines()
        .skip_while(|line| !line.contains("panicked at"));
    Ok(match (status.success(), from_panic.nth(1)) {
        (true, _) if output.contains(" 1 passed") => Verdict::Passed,
        (true, _) => Verdict::Unknown,
        (false, Some(message)) => Verdict::Failed(message.into()),
        (false, None) => Verdict::Crashed,
    })
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => f.write_str("passes"),
            // Loom follows its own messages with the state of every thread.
            Self::Failed(why) => write!(f, "fails: {}", why.split(';').next().unwrap_or(why)),
            Self::Unknown => f.write_str("is not the name of a model"),
            Self::Crashed => f.write_str("died without a panic"),
            Self::Hung => write!(f, "did not end in {PATIENCE:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(script: &str, patience: Duration) -> Verdict {
        let folder = xshell::Shell::new().unwrap().create_temp_dir().unwrap();
        let mut test = Command::new("sh");
        test.args(["-c", script]);
        judge(test, &folder.path().join("log"), patience).unwrap()
    }

    #[test]
    fn only_a_panic_is_a_failure_and_only_a_model_that_ran_has_passed() {
        let panic = "echo panicked at a.rs >&2; echo deadlock >&2; exit 101";
        assert_eq!(verdict(panic, PATIENCE), Verdict::Failed("deadlock".into()));
        assert_eq!(verdict("kill -KILL $$", PATIENCE), Verdict::Crashed);
        assert_eq!(verdict("echo ok. 1 passed", PATIENCE), Verdict::Passed);
        assert_eq!(verdict("echo ok. 0 passed", PATIENCE), Verdict::Unknown);
        assert_eq!(verdict("exec sleep 600", Duration::ZERO), Verdict::Hung);
    }
}
