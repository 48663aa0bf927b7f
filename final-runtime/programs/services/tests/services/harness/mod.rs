//! Starting the programs, and checking how they end.

mod commands;
mod pinning;
mod service;
mod skipping;

pub(crate) use commands::{complaint_of, curl, output_of, stdout_of};
pub(crate) use pinning::{assert_nothing_blocked, program};
pub(crate) use service::Service;
pub(crate) use skipping::{lacks, skip};

/// A `--deadline` that no test reaches.
pub(crate) const NO_HURRY: [&str; 2] = ["--deadline", "120000"];
