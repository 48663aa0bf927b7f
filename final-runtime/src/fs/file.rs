//! [`File`]: opening it, and the calls that move no bytes.

use std::fs::{self, FileTimes, Metadata, Permissions, TryLockError};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::{OpenOptions, try_cached};
use crate::compensator::offload_with;
use crate::continuation::between_switches;
use crate::forward::{forward_debug, into_stdio, owns_descriptor};
use crate::poller::{wait_on, with_backoff};
use crate::sys::{cached, fd};
use crate::thread::{Blocker, BlockerKind, Wait};
use crate::{cancel, continuation, scheduler};

/// An open file, like [`std::fs::File`]. Dropping it closes it on the spot.
///
/// ```
/// use final_runtime::fs::File;
/// use std::io::{self, Seek, Write};
///
/// let directory = tempfile::tempdir()?;
/// let mut file = File::create_new(directory.path().join("note"))?;
/// file.write_all(b"kept")?;
/// file.rewind()?;
/// assert_eq!(io::read_to_string(file)?, "kept");
/// # Ok::<(), io::Error>(())
/// ```
pub struct File {
    pub(super) inner: fs::File,
    /// Found out when it is first needed, if opening did not show it.
    kind: OnceLock<Kind>,
}

/// What a file's calls may have to wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A disk. Its metadata is in memory.
    Local,
    /// A disk or a server, for anything.
    Stored,
    /// Another process or a person, perhaps for ever: a FIFO, a terminal, a socket.
    Stream,
}

impl Kind {
    fn of(file: &fs::File) -> Self {
        let Ok(metadata) = file.metadata() else {
            return Self::Stored;
        };
        let kind = metadata.file_type();
        // macOS never tells a poller that the last writer of a named FIFO has gone, so only
        // a blocking read finds the end. A pipe with no name is on no device there.
        let is_watchable = cfg!(target_os = "linux") || metadata.dev() == 0;
        if (kind.is_fifo() && is_watchable) || kind.is_char_device() || kind.is_socket() {
            Self::Stream
        } else if kind.is_file() && cached::is_local(file, &metadata) {
            Self::Local
        } else {
            Self::Stored
        }
    }
}

/// Methods that run std's method of the same name on the compensator pool.
macro_rules! offloaded {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $arg: $type)*) -> io::Result<()> {
            offload_with(&self.inner, move |file| file.$name($($arg),*))
        }
    )*};
}

impl File {
    /// Opens a file for reading.
    pub fn open<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        let path = path.as_ref();
        match try_cached(|| cached::open(path)).transpose()? {
            Some((file, metadata)) => Self::finish_opening(path, file, &metadata),
            None => Self::open_on_pool(path, fs::File::options().read(true)),
        }
    }

    /// Opens a file for writing, and empties or creates it.
    pub fn create<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::options()
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)
    }

    /// Creates a file for reading and writing, and fails if it is there.
    pub fn create_new<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)
    }

    /// Options with nothing set.
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Makes what `cached::open` gave into what a blocking `open` would have.
    pub(super) fn finish_opening(
        path: &Path,
        file: fs::File,
        metadata: &Metadata,
    ) -> io::Result<Self> {
        let kind = if metadata.file_type().is_fifo() {
            // Opening it again would lose a writer that has been let in by this open.
            let wait = wait_on(file.as_fd(), fd::Direction::Read);
            with_backoff(&wait, || cached::expect_writer(&file))?;
            Kind::Stream
        } else if metadata.is_file() && cached::is_local(&file, metadata) {
            Kind::Local
        } else {
            drop(file);
            return Self::open_on_pool(path, fs::File::options().read(true));
        };
        fd::set_nonblocking(file.as_fd(), false)?;
        Ok(Self {
            inner: file,
            kind: kind.into(),
        })
    }

    pub(super) fn open_on_pool(path: &Path, options: &fs::OpenOptions) -> io::Result<Self> {
        if !continuation::can_suspend() {
            return between_switches(|| options.open(path)).map(Self::from);
        }
        let options = options.clone();
        offload_with(path, move |path| {
            let inner = options.open(path)?;
            let kind = Kind::of(&inner).into();
            Ok(Self { inner, kind })
        })
    }

    /// `None` if the caller has no carrier to free, and may as well block.
    #[inline]
    pub(super) fn kind(&self) -> io::Result<Option<Kind>> {
        if !continuation::can_suspend() {
            return Ok(None);
        }
        if self.kind.get().is_none() {
            let kind = offload_with(&self.inner, |file| Ok(Kind::of(file)))?;
            let _ = self.kind.set(kind);
        }
        Ok(self.kind.get().copied())
    }

    /// Makes a call that needs only the file's metadata.
    pub(super) fn consult<T: Send + 'static>(
        &self,
        call: impl FnOnce(&fs::File) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        match self.kind.get() {
            Some(Kind::Local) => between_switches(|| call(&self.inner)),
            _ => offload_with(&self.inner, call),
        }
    }

    /// What is known of the file.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.consult(fs::File::metadata)
    }

    /// Another handle to the same open file. The two share their cursor.
    #[inline(never)]
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self {
            inner: self.inner.try_clone()?,
            kind: self.kind.clone(),
        })
    }

    offloaded! {
        /// Waits until the contents and the metadata are on the disk.
        fn sync_all();
        /// Waits until the contents are on the disk.
        fn sync_data();
        /// Cuts the file short, or extends it with zeros. The cursor stays.
        fn set_len(size: u64);
        /// Sets the file's permissions.
        fn set_permissions(perm: Permissions);
        /// Sets the file's times.
        fn set_times(times: FileTimes);
        /// Sets the time of the file's last change.
        fn set_modified(time: SystemTime);
    }

    /// Waits for the file's advisory lock. Waiters are not served in order.
    pub fn lock(&self) -> io::Result<()> {
        self.wait_for_lock(fs::File::lock, fs::File::try_lock)
    }

    /// Waits for a share of the file's advisory lock.
    pub fn lock_shared(&self) -> io::Result<()> {
        self.wait_for_lock(fs::File::lock_shared, fs::File::try_lock_shared)
    }

    fn wait_for_lock(
        &self,
        lock: fn(&fs::File) -> io::Result<()>,
        try_lock: fn(&fs::File) -> Result<(), TryLockError>,
    ) -> io::Result<()> {
        if cancel::may_simply_block() {
            // A signal does not end the wait of a virtual thread, so neither does it this one.
            loop {
                match between_switches(|| lock(&self.inner)) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    outcome => return outcome,
                }
            }
        }
        // Once the kind is known, the attempts on a local file stay off the pool.
        self.kind()?;
        scheduler::spend_budget();
        let wait = Wait::on(Blocker::new(BlockerKind::FileLock, self.as_raw_fd() as u64));
        with_backoff(&wait.cancellable(), || {
            self.consult(move |file| Ok(try_lock(file)?))
        })
    }

    /// Takes the lock if it is free. It never switches threads.
    #[inline(never)]
    pub fn try_lock(&self) -> Result<(), TryLockError> {
        self.inner.try_lock()
    }

    /// Takes a share of the lock if it can be had. It never switches threads.
    #[inline(never)]
    pub fn try_lock_shared(&self) -> Result<(), TryLockError> {
        self.inner.try_lock_shared()
    }

    /// Releases the lock, as closing the file also does.
    pub fn unlock(&self) -> io::Result<()> {
        self.consult(fs::File::unlock)
    }
}

impl From<fs::File> for File {
    fn from(inner: fs::File) -> Self {
        Self {
            inner,
            kind: OnceLock::new(),
        }
    }
}

impl From<File> for fs::File {
    fn from(file: File) -> Self {
        file.inner
    }
}

owns_descriptor!(File, fs::File, |file| file.inner);
into_stdio!(File);

forward_debug!(File);
