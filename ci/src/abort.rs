//! Runs the library in a build with `panic = "abort"`.

use std::os::unix::process::ExitStatusExt;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

/// The same number on Linux and macOS.
const SIGABRT: i32 = 6;

const ALL_THAT_WORKS: &str = "\
threads work
I/O works
locks work
cancellation works
shutdown works
";

pub(crate) fn check(sh: &Shell) -> Result<()> {
    let program = [
        "--locked",
        "--package=panic-abort",
        "--config=profile.dev.panic='abort'",
    ];
    cmd!(sh, "cargo build {program...}").run()?;
    // Cargo replaces itself with the program, so the status is the program's.
    let run = cmd!(sh, "cargo run --quiet {program...}").ignore_status();
    let output = run.env_remove("RUST_BACKTRACE").output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    eprint!("{stdout}{stderr}");

    ensure!(stdout == ALL_THAT_WORKS, "expected:\n{ALL_THAT_WORKS}");
    let status = output.status;
    ensure!(status.signal() == Some(SIGABRT), "no abort, but {status}");
    let names_it = |line: &str| line.contains("doomed") && line.ends_with("panicked:");
    ensure!(stderr.lines().any(names_it), "the thread was not named");
    Ok(())
}
