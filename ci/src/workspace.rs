//! What several steps must know about the workspace.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

/// The steps turn on what is off by default, so that one build serves.
pub(crate) const FEATURES: &str = "--features=final-runtime/tokio";

/// [`FEATURES`], for a command on the whole workspace. jemalloc is left out if `make` is missing,
/// unless `CI` is set.
pub(crate) fn workspace_features() -> Vec<&'static str> {
    let has_make = Command::new("make").arg("--version").output().is_ok();
    if has_make || env::var_os("CI").is_some() {
        return vec![FEATURES, "--features=allocators/jemalloc"];
    }
    eprintln!("SKIPPED the programs that use jemalloc: make is not installed");
    vec![FEATURES]
}

/// The race is a workspace of its own, which `--workspace` does not reach.
pub(crate) const RACE: &str = "--manifest-path=final-runtime/programs/race/Cargo.toml";

/// So is the check of published crates.
pub(crate) const CRATES: &str = "--manifest-path=final-runtime/checks/crates/Cargo.toml";

/// Where cargo builds, whatever the user's settings say.
pub(crate) fn target_folder(sh: &Shell) -> Result<PathBuf> {
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version=1").read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let target = metadata["target_directory"].as_str();
    Ok(target.context("cargo named no target folder")?.into())
}
