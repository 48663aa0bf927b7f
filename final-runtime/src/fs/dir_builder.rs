//! [`DirBuilder`].

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::{fs, io};

use crate::rt::io::offload_with_both;
use crate::util::macros::{forward_debug, forward_setters};

/// How to create directories, like [`std::fs::DirBuilder`].
///
/// ```
/// use final_runtime::fs::{self, DirBuilder};
///
/// let directory = tempfile::tempdir()?;
/// let deep = directory.path().join("a/b");
/// DirBuilder::new().recursive(true).create(&deep)?;
/// assert!(fs::exists(deep)?);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct DirBuilder {
    /// Boxed, so that a compact thread can lend it to the pool.
    inner: Box<fs::DirBuilder>,
}

impl DirBuilder {
    /// A builder that creates one directory, with the default permissions.
    #[must_use]
    #[expect(clippy::new_without_default, reason = "std's has none")]
    pub fn new() -> Self {
        Self {
            inner: Box::new(fs::DirBuilder::new()),
        }
    }

    forward_setters! {
        /// Also creates the directories above, and accepts one that is there.
        fn recursive(recursive: bool);
    }

    /// Creates the directory at `path`.
    pub fn create<P: AsRef<Path>>(&self, path: P) -> io::Result<()> {
        let path = path.as_ref();
        offload_with_both(&self.inner, path, |builder, path| builder.create(path))
    }
}

impl DirBuilderExt for DirBuilder {
    fn mode(&mut self, mode: u32) -> &mut Self {
        self.inner.mode(mode);
        self
    }
}

forward_debug!(DirBuilder);
