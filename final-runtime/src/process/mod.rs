//! Child processes whose pipes and exits park, as in [`std::process`].
//!
//! Starting a child reads its program from disk, so that runs on the compensator pool.
//! Waiting for one does not: the poller hears of the exit, through a pidfd on Linux and
//! kqueue on macOS. What never blocks is re-exported from std.
//!
//! With the `intercept` feature, std's own wait for a child parks an ordinary thread too, but it
//! cannot be cancelled.
//!
//! # Errors
//! Each call fails as the same call of std does. A wait for a child or one of its pipes also
//! fails if its thread is [cancelled](crate::is_cancelled) or past its
//! [`deadline`](crate::deadline).

mod child;
mod command;
mod output;
mod streams;
pub(crate) mod unix;

pub use std::process::{
    CommandArgs, CommandEnvs, ExitCode, ExitStatus, Output, Stdio, Termination, abort, exit, id,
};

pub use child::Child;
pub use command::Command;
pub use streams::{ChildStderr, ChildStdin, ChildStdout};
