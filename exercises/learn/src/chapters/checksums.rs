//! The checksums by which a download without Git knows that a chapter's file has been changed.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::Path;

use anyhow::{Context, Result};
use fnv::FnvHasher;
use walkdir::{DirEntry, WalkDir};

use crate::files;

const FILE: &str = "exercises/learn/checksums.toml";
const HEADER: &str = "# Written by `cargo learn verify checksums`.\n";

/// Neither an answer nor a reference of the build track is built from these.
const UNUSED: [&str; 5] = [
    "ch00-threads",
    "ch13-real-thing",
    "tests",
    "demo",
    "main.rs",
];

/// Each file's checksum, by its path in the checkout.
pub(super) struct Checksums(BTreeMap<String, String>);

impl Checksums {
    pub(super) fn load(root: &Path) -> Result<Self> {
        let table = toml::from_str(&files::read(&root.join(FILE))?);
        Ok(Self(table.with_context(|| format!("in {FILE}"))?))
    }

    /// A name that differs for each release of the chapters.
    pub(super) fn id(&self) -> String {
        checksum(&format!("{:?}", self.0))
    }

    /// The files that differ from their checksums, or are missing.
    pub(super) fn changed_files(&self, root: &Path) -> Vec<&str> {
        let is_changed = |&(path, wanted): &(&String, &String)| {
            !files::read(&root.join(path)).is_ok_and(|text| checksum(&text) == *wanted)
        };
        let changed = self.0.iter().filter(is_changed);
        changed.map(|(path, _)| path.as_str()).collect()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether the chapters have a source file that the release lacks.
    pub(super) fn has_added_files(&self, root: &Path) -> Result<bool> {
        Ok(sources(root)?.iter().any(|name| !self.0.contains_key(name)))
    }
}

/// The paths of the files in `chapters/` that an answer may be built from.
fn sources(root: &Path) -> Result<Vec<String>> {
    let is_used = |entry: &DirEntry| !UNUSED.iter().any(|name| entry.file_name() == *name);
    let mut names = Vec::new();
    for entry in WalkDir::new(root.join("chapters"))
        .into_iter()
        .filter_entry(is_used)
    {
        let path = entry?.into_path();
        if path.ends_with("Cargo.toml") || path.extension().is_some_and(|it| it == "rs") {
            names.push(path.strip_prefix(root)?.display().to_string());
        }
    }
    Ok(names)
}

/// Writes the checksums of the chapters as they are, and says whether the file had them already.
pub(crate) fn refresh_checksums(root: &Path) -> Result<bool> {
    let mut checksums = BTreeMap::new();
    for name in sources(root)? {
        let text = files::read(&root.join(&name))?;
        checksums.insert(name, checksum(&text));
    }
    let (path, text) = (
        root.join(FILE),
        format!("{HEADER}{}", toml::to_string(&checksums)?),
    );
    let was_current = files::read(&path).is_ok_and(|old| old == text);
    files::replace(&path, &text)?;
    Ok(was_current)
}

fn checksum(text: &str) -> String {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{:016x}", hasher.finish())
}
