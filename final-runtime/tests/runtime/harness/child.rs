//! Running a test in a process of its own.

use std::process::{Command, ExitStatus};

use super::{wait_until, with_deadline};

/// A program that Cargo built for the tests' target, behind Cargo's runner if the
/// environment names one: the kernel cannot start a program meant for an emulator.
pub(crate) fn built_program(path: &std::path::Path) -> Command {
    let processor = std::env::consts::ARCH.to_uppercase();
    let runner = std::env::var(format!("CARGO_TARGET_{processor}_UNKNOWN_LINUX_GNU_RUNNER"));
    let runner = runner.unwrap_or_default();
    let mut words = runner.split_whitespace().map(AsRef::as_ref).chain([path]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Set in a child process.
const STDERR_FILE: &str = "TEST_STDERR_FILE";

pub(crate) struct Exit {
    pub(crate) status: ExitStatus,
    pub(crate) stderr: String,
}

impl Exit {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}:\n{}", self.status, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn said(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in:\n{}",
            self.stderr
        );
        self
    }
}

/// Runs `test` in a process of its own, with the variables `env`. The child runs the
/// calling test again, so a test may call this only once.
pub(crate) fn in_process(env: &[(&str, &str)], test: impl FnOnce() + Send + 'static) -> Exit {
    if std::env::var_os(STDERR_FILE).is_some() {
        with_deadline(test);
        std::process::exit(0);
    }
    run_this_test_again(env)
}

fn run_this_test_again(env: &[(&str, &str)]) -> Exit {
    let name = std::thread::current()
        .name()
        .expect("a test's thread")
        .to_owned();
    // A file, so that the child can read back what it has printed.
    let stderr = tempfile::NamedTempFile::new().unwrap();
    let output = built_program(&std::env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture", "--include-ignored"])
        .env(STDERR_FILE, stderr.path())
        .env_remove("VT_TRACE_PINNED")
        .envs(env.iter().copied())
        .stderr(stderr.as_file().try_clone().unwrap())
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        stdout.contains("running 1 test"),
        "the child ran no test:\n{stdout}"
    );
    Exit {
        status: output.status,
        stderr: std::fs::read_to_string(stderr).unwrap(),
    }
}

/// Makes `to` this process's standard stream with that number. For [`in_process`].
pub(crate) fn redirect(number: i32, to: impl Into<std::os::fd::OwnedFd>) {
    let to = to.into();
    // SAFETY: both descriptors are open, and the standard one stays so.
    let duplicate = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&to), number) };
    assert_eq!(duplicate, number);
}

/// Inside [`in_process`], waits until the process has printed `text`.
pub(crate) fn wait_for_stderr(text: &str) {
    let path = std::env::var_os(STDERR_FILE).unwrap();
    wait_until(|| std::fs::read_to_string(&path).is_ok_and(|printed| printed.contains(text)));
}
