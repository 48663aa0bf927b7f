//! [`OpenOptions`].

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{fs, io};

use super::File;
use crate::util::macros::forward_debug;

/// How to open a file, like [`std::fs::OpenOptions`].
///
/// ```
/// use final_runtime::fs::{self, OpenOptions};
/// use std::io::Write;
///
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("log");
/// for line in ["one\n", "two\n"] {
///     OpenOptions::new().create(true).append(true).open(&path)?.write_all(line.as_bytes())?;
/// }
/// assert_eq!(fs::read_to_string(&path)?, "one\ntwo\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct OpenOptions {
    inner: fs::OpenOptions,
    /// std does not tell what is set, and only a plain read can skip the pool.
    read: bool,
    maybe_more: bool,
}

/// Setters for what goes beyond reading.
macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $name: bool) -> &mut Self {
            self.maybe_more |= $name;
            self.inner.$name($name);
            self
        }
    )*};
}

impl OpenOptions {
    /// Options with nothing set.
    #[must_use]
    #[expect(clippy::new_without_default, reason = "std's has none")]
    pub fn new() -> Self {
        Self {
            inner: fs::OpenOptions::new(),
            read: false,
            maybe_more: false,
        }
    }

    /// Allows reading.
    pub fn read(&mut self, read: bool) -> &mut Self {
        self.read = read;
        self.inner.read(read);
        self
    }

    flags! {
        /// Allows writing.
        write,
        /// Allows writing, always at the end.
        append,
        /// Empties the file.
        truncate,
        /// Creates the file if it is missing.
        create,
        /// Creates the file, and fails if it is there.
        create_new,
    }

    /// Opens the file at `path`.
    pub fn open<P: AsRef<Path>>(&self, path: P) -> io::Result<File> {
        match self.read && !self.maybe_more {
            true => File::open(path),
            false => File::open_on_pool(path.as_ref(), &self.inner),
        }
    }
}

impl OpenOptionsExt for OpenOptions {
    fn mode(&mut self, mode: u32) -> &mut Self {
        self.inner.mode(mode);
        self
    }

    fn custom_flags(&mut self, flags: i32) -> &mut Self {
        self.maybe_more |= flags != 0;
        self.inner.custom_flags(flags);
        self
    }
}

forward_debug!(OpenOptions);
