//! Clippy on our code.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::{RACE, workspace_features};

pub(crate) fn check(sh: &Shell) -> Result<()> {
    on_both_workspaces(sh, &[])
}

pub(crate) fn on_both_workspaces(sh: &Shell, options: &[&str]) -> Result<()> {
    let features = workspace_features();
    let clippy = cmd!(
        sh,
        "cargo clippy --locked --workspace --all-targets {features...} {options...}"
    );
    clippy.args(["--", "-D", "warnings"]).run()?;
    // In the same target folder, it reuses what the two have in common.
    let race = cmd!(sh, "cargo clippy --locked {RACE} --workspace {options...}");
    let race = race.arg("--config=build.target-dir='target'");
    Ok(race.args(["--", "-D", "warnings"]).run()?)
}
