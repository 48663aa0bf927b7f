//! Where the book's files are.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

/// Limits a command to some of the book's files.
#[derive(clap::Args, Default)]
pub(crate) struct Filter {
    /// Only files whose path under book/ contains this, such as `ch04`
    filter: Option<String>,
}

impl Filter {
    pub(crate) fn matches(&self, text: &str) -> bool {
        self.filter.as_ref().is_none_or(|part| text.contains(part))
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.filter.as_deref().unwrap_or("*"))
    }
}

/// A folder with a `book.toml`, directly inside a cargo workspace.
pub(crate) struct Book {
    root: PathBuf,
}

impl Book {
    pub(crate) fn open(root: &Path) -> Result<Self> {
        let found = root.join("book.toml").is_file();
        ensure!(found, "there is no book.toml in {}", root.display());
        let root = root.canonicalize()?;
        Ok(Self { root })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// The short name of one of the book's files, for filters and messages.
    pub(crate) fn name(&self, path: &Path) -> String {
        let name = path.strip_prefix(&self.root).unwrap_or(path);
        name.display().to_string()
    }

    pub(crate) fn workspace(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    pub(crate) fn target(&self) -> PathBuf {
        env::var_os("CARGO_TARGET_DIR").map_or(self.workspace().join("target"), PathBuf::from)
    }

    /// The files under `folder` that have this extension and pass the filter.
    pub(crate) fn files(&self, folder: &str, ext: &str, filter: &Filter) -> Result<Vec<PathBuf>> {
        let mut files = files_under(&self.path(folder), ext)?;
        files.retain(|file| filter.matches(&self.name(file)));
        Ok(files)
    }
}

/// The files with this extension, in order. A missing folder has none.
pub(crate) fn files_under(folder: &Path, ext: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        for entry in WalkDir::new(folder).sort_by_file_name() {
            files.push(entry?.into_path());
        }
    }
    files.retain(|file| file.extension().is_some_and(|found| found == ext));
    Ok(files)
}

/// `fs::read_to_string`, with an error that names the file.
pub(crate) fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
