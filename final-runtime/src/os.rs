//! What belongs to one family of systems, as in [`std::os`].
//!
//! std seals some of its extension traits, so those have versions here. The others are
//! std's own, and this crate's types implement them.

#[cfg(target_os = "macos")]
pub use std::os::{darwin, macos};
pub use std::os::{fd, raw};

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
        pub use std::os::linux::net::SocketAddrExt;

        pub use crate::net::linux::TcpStreamExt;
    }
}
