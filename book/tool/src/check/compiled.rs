//! Which source files the workspace compiles.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;

use crate::book::{files_under, read};

/// The part of `cargo metadata` that says where crates start.
#[derive(Deserialize)]
pub(super) struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    src_path: PathBuf,
}

impl Workspace {
    pub(super) fn load(root: &Path) -> Result<Self> {
        let metadata = Command::new("cargo")
            .args(["metadata", "--no-deps", "--format-version=1"])
            .current_dir(root)
            .output()
            .context("cannot start cargo")?;
        let complaint = String::from_utf8_lossy(&metadata.stderr);
        ensure!(
            metadata.status.success(),
            "cargo metadata failed: {complaint}"
        );
        Ok(serde_json::from_slice(&metadata.stdout)?)
    }

    /// Whether `file` is a crate's root, or lies beside or below one and is
    /// declared as a module there. This goes by the module's name, which is
    /// enough to catch a file that was left behind.
    pub(super) fn compiles(&self, file: &Path) -> Result<bool> {
        let module = if file.ends_with("mod.rs") {
            file.parent()
        } else {
            Some(file)
        };
        let name = module.and_then(Path::file_stem).unwrap_or_default();
        let name = regex::escape(&name.to_string_lossy());
        let declaration = Regex::new(&format!(
            r#"(?m)^\s*(pub\S* )?mod {name};|path = "(.*/)?{name}(/mod)?\.rs""#
        ))?;

        for target in self.packages.iter().flat_map(|package| &package.targets) {
            if target.src_path == file {
                return Ok(true);
            }
            let Some(folder) = target.src_path.parent().filter(|f| file.starts_with(f)) else {
                continue;
            };
            let sources = files_under(folder, "rs")?;
            if sources.iter().any(|source| source == file) {
                for source in sources {
                    if declaration.is_match(&read(&source)?) {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }
}
