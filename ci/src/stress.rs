//! A few seconds of `cargo stress` without a fault, and a few with each.

use anyhow::Result;
use xshell::{Shell, cmd};

/// Each fault, and how many seconds it gets.
const RUNS: &[(&str, &str)] = &[
    ("none", "8"),
    ("descriptors", "3"),
    #[cfg(target_os = "linux")]
    ("address-space", "3"),
    #[cfg(target_os = "linux")]
    ("os-threads", "3"),
    ("signals", "3"),
];

/// In debug, which builds in seconds and keeps the library's own assertions on.
pub(crate) fn run(sh: &Shell) -> Result<()> {
    for (fault, seconds) in RUNS {
        let stress = cmd!(sh, "cargo run --locked --quiet --package stress --");
        let options = ["--seed", "1", "--fault", fault, "--seconds", seconds];
        stress.args(options).run()?;
    }
    Ok(())
}
