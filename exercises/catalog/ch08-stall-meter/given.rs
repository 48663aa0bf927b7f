//! What the watchdog sees, and what it says.

use std::time::Duration;

/// One carrier, at one look.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// How many times it has mounted a thread. Unmounting does not change this.
    pub mounts: u64,
    /// Whether a thread is mounted now.
    pub busy: bool,
}

/// News of a carrier, with its index and the age of the mount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// The mount has gone on for too long.
    Stuck(usize, Duration),
    /// A mount that was reported is over.
    Freed(usize, Duration),
}
