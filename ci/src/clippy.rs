//! Clippy on our code, and on the calls that the guide says it can flag.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::{FEATURES, RACE};

pub(crate) fn check(sh: &Shell) -> Result<()> {
    on_both_workspaces(sh, &[])?;
    guides_configuration(sh)
}

pub(crate) fn on_both_workspaces(sh: &Shell, options: &[&str]) -> Result<()> {
    let clippy = cmd!(
        sh,
        "cargo clippy --locked --workspace --all-targets {FEATURES} {options...}"
    );
    clippy.args(["--", "-D", "warnings"]).run()?;
    // In the same target folder, it reuses what the two have in common.
    let race = cmd!(sh, "cargo clippy --locked {RACE} --workspace {options...}");
    let race = race.arg("--config=build.target-dir='target'");
    Ok(race.args(["--", "-D", "warnings"]).run()?)
}

/// Each entry of the `clippy.toml` that the guide offers must flag its call.
fn guides_configuration(sh: &Shell) -> Result<()> {
    let (folder, scratch) = ("final-runtime/checks/clippy", sh.create_temp_dir()?);
    let scratch = scratch.path();
    let check = cmd!(
        sh,
        "clippy-driver --edition=2024 --crate-type=lib --emit=metadata"
    );
    let check = check
        .arg("--out-dir")
        .arg(scratch)
        .env("CLIPPY_CONF_DIR", folder);
    let warnings = check
        .arg(format!("{folder}/blocking_calls.rs"))
        .read_stderr()?;
    let configuration = sh.read_file(format!("{folder}/clippy.toml"))?;
    for entry in configuration.split("path = \"").skip(1) {
        let path = entry.split('"').next().unwrap_or_default();
        let flagged = |kind| warnings.contains(&format!("disallowed {kind} `{path}`"));
        ensure!(
            flagged("method") || flagged("type"),
            "clippy does not flag {path}"
        );
    }
    Ok(())
}
