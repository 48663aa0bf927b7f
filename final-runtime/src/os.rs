//! What belongs to one family of systems, as in [`std::os`].
//!
//! std seals some of its extension traits, so those have twins here. The others are
//! std's own, and this crate's types implement them.

#[cfg(target_os = "macos")]
pub use std::os::{darwin, macos};
pub use std::os::{fd, raw};

mod sealed {
    /// Keeps a trait free to gain methods when std's twin does.
    pub trait Sealed {}
}
pub(crate) use sealed::Sealed;

/// As [`std::os::unix`].
pub mod unix {
    pub use std::os::unix::{ffi, io};

    pub use crate::net::unix as net;

    /// As [`std::os::unix::fs`].
    pub mod fs {
        pub use std::os::unix::fs::{
            DirBuilderExt, DirEntryExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt,
            PermissionsExt,
        };

        pub use crate::fs::paths::{chown, chroot, fchown, lchown, symlink};
    }

    /// As [`std::os::unix::process`].
    pub mod process {
        pub use std::os::unix::process::{ExitStatusExt, parent_id};

        pub use crate::process::unix::CommandExt;
    }

    /// All the extension traits, as in [`std::os::unix::prelude`].
    pub mod prelude {
        pub use super::ffi::{OsStrExt, OsStringExt};
        pub use super::fs::{
            DirEntryExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt,
        };
        pub use super::io::{AsFd, AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
        pub use super::process::{CommandExt, ExitStatusExt};
    }
}

/// As [`std::os::linux`].
#[cfg(target_os = "linux")]
pub mod linux {
    pub use std::os::linux::fs;

    /// As [`std::os::linux::net`].
    pub mod net {
        use std::io;
        pub use std::os::linux::net::SocketAddrExt;

        /// Linux's options for a [`TcpStream`](crate::net::TcpStream).
        ///
        /// ```
        /// use final_runtime::net::{TcpListener, TcpStream};
        /// use final_runtime::os::linux::net::TcpStreamExt;
        ///
        /// let listener = TcpListener::bind("127.0.0.1:0")?;
        /// let stream = TcpStream::connect(listener.local_addr()?)?;
        /// stream.set_quickack(false)?;
        /// assert!(!stream.quickack()?);
        /// # Ok::<(), std::io::Error>(())
        /// ```
        pub trait TcpStreamExt: crate::os::Sealed {
            /// Sets `TCP_QUICKACK`, which sends acknowledgements without delay.
            fn set_quickack(&self, quickack: bool) -> io::Result<()>;

            /// The value of `TCP_QUICKACK`.
            fn quickack(&self) -> io::Result<bool>;
        }
    }
}
