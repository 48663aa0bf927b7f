//! Reading and writing files, and naming them to the learner.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};
use walkdir::WalkDir;

/// The first line of each TOML file that is written again without a backup.
pub(crate) const GENERATED: &str = "# Written by `cargo learn`. Edits here are lost.\n";

/// The top of the checkout.
pub(crate) fn root() -> &'static Path {
    let mut above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    above.nth(2).expect("this crate is in exercises/learn")
}

/// `path` as it can be typed from the current folder.
pub(crate) fn shown(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).unwrap_or(path);
    short.display().to_string()
}

/// Reads text as rustc does: UTF-8, less a byte-order mark and carriage returns.
pub(crate) fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", shown(path)))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Replaces a file in one step, so that a crash leaves the old or the new.
pub(crate) fn replace(path: &Path, contents: &str) -> Result<()> {
    // Left alone if unchanged, or Cargo and the editor would stir for nothing.
    if fs::read(path).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(());
    }
    let write = || anyhow::Ok(draft(path, contents.as_bytes())?.persist(path)?);
    write().with_context(|| format!("cannot write {}", shown(path)))?;
    Ok(())
}

/// Creates a file in one step unless it exists, and says whether it did.
pub(crate) fn create(path: &Path, contents: &[u8]) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let write = || match draft(path, contents)?.persist_noclobber(path) {
        Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        result => anyhow::Ok(result.map(|_| true)?),
    };
    write().with_context(|| format!("cannot write {}", shown(path)))
}

/// Copies a folder and all that is in it.
pub(crate) fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// A folder inside `target`, where programs may be run, as in `/tmp` they may not.
pub(crate) fn scratch() -> Result<TempDir> {
    let parent = env::current_exe()?.with_file_name("learn-scratch");
    let create = || fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent));
    create().with_context(|| format!("cannot write in {}", shown(&parent)))
}

fn draft(path: &Path, contents: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().context("a file has a folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}
