//! The learner's folder: a Cargo workspace with one package for each exercise.
//!
//! Each `exercise.rs` is the learner's. It is created if it is missing, and only
//! `reset` ever replaces it. The rest is generated, and follows the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::catalog::{Exercise, LIBRARY};
use crate::compile::OFFERED;
use crate::files::{self, GENERATED};
use crate::glue::{self, Purpose};
use crate::{alias, chapters, source};

pub(crate) struct Work {
    pub(crate) folder: PathBuf,
}

impl Work {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub(crate) fn answer(&self, exercise: &Exercise) -> PathBuf {
        self.folder.join(&exercise.id).join("exercise.rs")
    }

    pub(crate) fn progress(&self) -> PathBuf {
        self.folder.join("progress.toml")
    }

    /// Whether the learner's file exists and is no longer the starter.
    pub(crate) fn is_started(&self, exercise: &Exercise) -> bool {
        let answer = self.answer(exercise);
        let starter = exercise.source.starter.split_whitespace();
        let untouched = source::read(&answer).is_ok_and(|text| text.split_whitespace().eq(starter));
        answer.exists() && !untouched
    }

    pub(crate) fn prepare(&self, exercises: &[Exercise]) -> Result<()> {
        let manifest = self.folder.join("Cargo.toml");
        anyhow::ensure!(
            !manifest.exists() || files::read(&manifest)?.starts_with(GENERATED),
            "{} was not written by `cargo learn`; give --work a folder of its own",
            files::shown(&manifest)
        );
        let root = files::root();
        let project: Table = files::read(&root.join("Cargo.toml"))?.parse()?;
        for exercise in exercises {
            self.prepare_package(exercise, &project["workspace"]["dependencies"])?;
        }

        // The project's lock file gives the same versions that the grader uses.
        let lock = fs::read(root.join("Cargo.lock"))?;
        files::create(&self.folder.join("Cargo.lock"), &lock)?;
        let members = exercises.iter().map(|exercise| exercise.id.as_str());
        let members = Value::from(members.collect::<Vec<_>>());
        let mut text = format!("{GENERATED}[workspace]\nresolver = \"3\"\nmembers = {members}\n");
        if exercises.iter().any(Exercise::uses_loom) {
            text += "\n[profile.dev.package.loom]\nopt-level = 3\n";
        }
        files::replace(&manifest, &text)?;
        alias::write(root, &self.folder)
    }

    fn prepare_package(&self, exercise: &Exercise, versions: &Value) -> Result<()> {
        let (answer, folder) = (self.answer(exercise), self.folder.join(&exercise.id));
        files::create(&answer, exercise.source.starter.as_bytes())?;
        let generated = folder.join(".generated");
        let relative = Path::new("../exercise.rs");
        for file in glue::generate(exercise, relative, Purpose::Cargo)? {
            files::replace(&generated.join(file.name), &file.text)?;
        }

        let mut text = package(&exercise.id);
        text += "[lib]\npath = \".generated/lib.rs\"\ndoctest = false\n\n[dependencies]\n";
        let loom = exercise.uses_loom();
        for name in OFFERED.into_iter().chain(loom.then_some("loom")) {
            text += &format!("{name} = {}\n", versions[name]);
        }
        let root = files::root();
        let mut add_local = |name: &str, path: &Path| {
            let path = Value::from(root.join(path).display().to_string());
            text += &format!("{name} = {{ path = {path} }}\n");
        };
        add_local("learn-support", Path::new("exercises/support"));
        if loom {
            add_local("learn-model", Path::new("exercises/model"));
        }
        for name in &exercise.meta.uses {
            if name == LIBRARY {
                add_local(name, Path::new(name));
            } else {
                // This manifest only serves the editor. Grading reports a missing reference.
                let workspace = chapters::reference().unwrap_or(root);
                add_local(name, &workspace.join("chapters").join(name));
            }
        }
        files::replace(&folder.join("Cargo.toml"), &text)
    }

    /// Puts the starter back, and gives the path of the backup if one was needed.
    pub(crate) fn reset(&self, exercise: &Exercise) -> Result<Option<PathBuf>> {
        if !self.is_started(exercise) {
            return Ok(None);
        }
        let answer = self.answer(exercise);
        let old = fs::read(&answer).with_context(|| format!("cannot read {}", answer.display()))?;
        let mut number = 1;
        let backup = loop {
            let backup = answer.with_file_name(format!("exercise.backup-{number}.rs"));
            if files::create(&backup, &old)? {
                break backup;
            }
            number += 1;
        };
        files::replace(&answer, &exercise.source.starter)?;
        Ok(Some(backup))
    }
}

fn package(name: &str) -> String {
    format!("{GENERATED}[package]\nname = \"{name}\"\nedition = \"2024\"\n\n")
}
