//! The learner's crate, and the file in it that says how far they have come.
//!
//! The crate is created once. Only [`Home::start`] ever replaces a source file, and it
//! moves the old ones to a backup first.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Track;
use super::reference::Sources;
use crate::files;

const STATE: &str = ".track.toml";

pub(crate) struct Home {
    pub(crate) folder: PathBuf,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct State {
    /// The last stage that is done.
    pub(super) done: Option<String>,
    /// The last stage whose code came from the reference.
    pub(super) given: Option<String>,
    /// How many of each stage's hints have been seen.
    pub(super) hints: BTreeMap<String, usize>,
}

impl Home {
    pub(super) fn new(work: &Path) -> Self {
        Self {
            folder: work.join("runtime"),
        }
    }

    pub(super) fn exists(&self) -> bool {
        self.folder.join("Cargo.toml").exists() || self.folder.join("src").exists()
    }

    /// Writes whichever of `sources` are missing, and what Cargo and Git need.
    pub(super) fn create(&self, sources: &Sources) -> Result<()> {
        for (path, text) in &sources.0 {
            files::create(&self.folder.join(path), text.as_bytes())?;
        }
        files::create(&self.folder.join(".gitignore"), b"/target\n/.track.lock\n")?;
        // The project's lock file gives the versions that the grader uses.
        let lock = fs::read(files::root().join("Cargo.lock"))?;
        files::create(&self.folder.join("Cargo.lock"), &lock)?;
        Ok(())
    }

    /// Replaces the crate's sources, and gives the folder of the old ones if there were any.
    pub(super) fn start(&self, sources: &Sources) -> Result<Option<PathBuf>> {
        let backup = self.exists().then(|| self.back_up()).transpose()?;
        self.create(sources)?;
        Ok(backup)
    }

    fn back_up(&self) -> Result<PathBuf> {
        let backups = self.folder.join("backups");
        let failed = || format!("cannot make a backup in {}", files::shown(&backups));
        fs::create_dir_all(&backups).with_context(failed)?;
        let mut number = 1;
        let backup = loop {
            let backup = backups.join(number.to_string());
            match fs::create_dir(&backup) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                result => break result.map(|()| backup).with_context(failed)?,
            }
        };
        for name in ["src", "Cargo.toml", STATE] {
            match fs::rename(self.folder.join(name), backup.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result.with_context(failed)?,
            }
        }
        Ok(backup)
    }

    pub(super) fn state(&self, track: &Track) -> Result<State> {
        let path = self.folder.join(STATE);
        if !path.exists() {
            return Ok(State::default());
        }
        let read = || {
            let state: State = toml::from_str(&files::read(&path)?)?;
            for id in state.done.iter().chain(&state.given) {
                ensure!(
                    track.stages.iter().any(|stage| stage.id == *id),
                    "there is no stage `{id}`"
                );
            }
            anyhow::Ok(state)
        };
        read().with_context(|| {
            format!(
                "{} cannot be understood, and has been left as it is. Your code is in other \
                 files. Delete this one, and check the last stage that you finished",
                files::shown(&path)
            )
        })
    }

    /// Changes the state under a lock: a watcher may be at it in another terminal.
    pub(super) fn update<T>(
        &self,
        track: &Track,
        change: impl FnOnce(&mut State) -> T,
    ) -> Result<T> {
        let lock = File::create(self.folder.join(".track.lock"));
        let lock = lock.and_then(|file| file.lock().map(|()| file));
        let _lock = lock.with_context(|| format!("cannot lock {}", files::shown(&self.folder)))?;
        let mut state = self.state(track)?;
        let result = change(&mut state);
        files::replace(&self.folder.join(STATE), &toml::to_string(&state)?)?;
        Ok(result)
    }
}

/// How many stages there are up to and including the one with this ID.
pub(super) fn count_through(track: &Track, id: Option<&String>) -> usize {
    let stage = track.stages.iter().find(|stage| Some(&stage.id) == id);
    stage.map_or(0, |stage| stage.number())
}
