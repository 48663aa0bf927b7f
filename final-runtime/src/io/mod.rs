//! Pipes, standard streams and any other descriptor, made to park, as in [`std::io`].
//!
//! With the `intercept` feature, std's own pipes and streams park an ordinary thread too. These
//! do not depend on the feature, and also park a compact thread.
//!
//! The traits and adapters are std's own, re-exported so that one import serves. [`copy`] moves
//! bytes through a buffer here, because std has the kernel copy only between its own types.
//!
//! # Errors
//! Each call fails as the same call of std does. A wait for a pipe or for standard input also
//! fails if its thread is [cancelled](crate::is_cancelled) or past its
//! [`deadline`](crate::deadline). A write to standard output or error is never cancelled.

mod pipe;
mod pollable;
mod stdin;
mod stdout;
mod stream_gate;

use std::os::fd::AsFd;

pub use std::io::{
    BufRead, BufReader, BufWriter, Bytes, Chain, Cursor, Empty, Error, ErrorKind, IntoInnerError,
    IoSlice, IoSliceMut, LineWriter, Lines, Read, Repeat, Result, Seek, SeekFrom, Sink, Split,
    Take, Write, WriterPanicked, copy, empty, prelude, read_to_string, repeat, sink,
};

pub use crate::rt::io::Ready;
pub use pipe::{PipeReader, PipeWriter, pipe};
pub use pollable::Pollable;
pub use stdin::{Stdin, StdinLock, stdin};
pub use stdout::{Stderr, StderrLock, Stdout, StdoutLock, stderr, stdout};

/// [`std::io::IsTerminal`], which std seals, for anything that has a descriptor.
///
/// ```
/// use final_runtime::io::{self, IsTerminal};
///
/// assert!(!io::pipe()?.0.is_terminal());
/// # Ok::<(), io::Error>(())
/// ```
pub trait IsTerminal {
    /// Whether the descriptor is a terminal's.
    fn is_terminal(&self) -> bool;
}

impl<T: AsFd> IsTerminal for T {
    fn is_terminal(&self) -> bool {
        std::io::IsTerminal::is_terminal(&self.as_fd())
    }
}

/// Whether std's own calls on pipes and terminals park the caller.
fn is_intercepted() -> bool {
    #[cfg(intercept)]
    return crate::rt::continuation::can_leave_own_stack();
    #[cfg(not(intercept))]
    return false;
}
