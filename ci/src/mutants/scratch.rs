//! The scratch copy: a workspace in cargo's target folder, of the models and the library's
//! source. It shares that folder, so loom is not built again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use toml::Table;
use xshell::{Shell, cmd};

use super::catalogue::Mutant;
use super::plant;
use super::trial::Models;
use crate::workspace::target_folder;

pub(super) fn build(sh: &Shell, mutants: &[Mutant]) -> Result<Models> {
    let target = target_folder(sh)?;
    let scratch = target.join("mutants");
    write(sh, &scratch, mutants)?;

    let _inside = sh.push_dir(&scratch);
    let messages = cmd!(sh, "cargo test --no-run --target-dir {target}")
        .arg("--message-format=json-render-diagnostics")
        .read()
        .with_context(|| format!("a mutant does not compile: see {}", scratch.display()))?;
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    let program = messages.lines().find_map(executable);
    let program = program.context("cargo built no test program")?;
    Ok(Models::new(program, scratch))
}

fn write(sh: &Shell, scratch: &Path, mutants: &[Mutant]) -> Result<()> {
    sh.remove_path(scratch)?;

    // Cargo names what it builds after the package's path in its workspace. With the same
    // path as in the real one, this build would pass for that of `cargo ci loom`.
    let (library, member) = (scratch.join("planted"), "planted/checks/loom");
    copy_folder(
        sh,
        Path::new("final-runtime/checks/loom"),
        &scratch.join(member),
    )?;
    let root = scratch.join(member).join("src/lib.rs");
    let models = sh.read_file(&root)?;
    // A fault often leaves a variable unused, or code unreachable.
    sh.write_file(
        root,
        format!("#![allow(warnings)]\n{models}{}", plant::switch()),
    )?;

    copy_folder(sh, Path::new("final-runtime/src"), &library.join("src"))?;
    let files: BTreeSet<_> = mutants.iter().map(|mutant| &mutant.file).collect();
    for file in files {
        let path = library.join("src").join(file);
        let its_own = mutants.iter().filter(|mutant| mutant.file == *file);
        sh.write_file(&path, plant::plant(&sh.read_file(&path)?, its_own)?)?;
    }

    let mut manifest: Table = sh.read_file("Cargo.toml")?.parse()?;
    manifest["workspace"]["members"] = vec![member].into();
    sh.write_file(scratch.join("Cargo.toml"), manifest.to_string())?;
    Ok(sh.copy_file("Cargo.lock", scratch)?)
}

fn copy_folder(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    for path in sh.read_dir(from)? {
        let copy = to.join(path.file_name().context("an entry has a name")?);
        if path.is_dir() {
            copy_folder(sh, &path, &copy)?;
        } else {
            sh.write_file(copy, sh.read_binary_file(path)?)?;
        }
    }
    Ok(())
}
