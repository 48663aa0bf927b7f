//! The two ways to make the pages below a stack fault.

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::sys::memory::{self, Mapping};

/// Rust probes every page of a large frame, but C code need not, and could step
/// over a guard of one page.
pub(crate) fn guard_size() -> usize {
    memory::page_size().max(32 << 10)
}

/// Mappings that the stacks of ordinary threads leave to the rest of the program. With none to
/// spare, `malloc` fails and the process aborts, instead of one thread failing to start.
pub(super) const SPARE_MAPPINGS: usize = 4096;

/// How many `mprotect` guards have been allowed, in all runtimes.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

static MAX_MAP_COUNT: LazyLock<Option<usize>> = LazyLock::new(memory::max_map_count);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guard {
    /// Marks in the page table. There can be any number.
    Marker,
    /// Pages with no permissions. Each guard costs two of the process's mappings.
    Protect,
}

impl Guard {
    /// Guard regions if they are seen to work. Success of the call proves
    /// nothing: qemu-user returns it and installs no guard.
    pub(crate) fn best() -> io::Result<Self> {
        let mapping = Mapping::new(memory::page_size())?;
        // SAFETY: the mapping is fresh, and serves only this experiment.
        let installed = unsafe { memory::install_guard_region(mapping.range()) }.is_ok();
        let works = installed && memory::faults(mapping.range().start)?;
        Ok(if works { Self::Marker } else { Self::Protect })
    }
}

/// The right to make a number of `mprotect` guards, for as long as this lives.
#[derive(Default)]
pub(super) struct GuardQuota(usize);

impl GuardQuota {
    /// Adds `count` guards, if the process then has `spare` mappings left.
    pub(super) fn grow(&mut self, count: usize, spare: usize) -> io::Result<()> {
        let limit = MAX_MAP_COUNT.unwrap_or(usize::MAX);
        let most = (limit - spare.min(limit / 2)) / 2;
        let add = |guards: usize| Some(guards + count).filter(|&sum| sum <= most);
        ALLOWED
            .fetch_update(Relaxed, Relaxed, add)
            .map_err(|_| name_the_limit(io::ErrorKind::OutOfMemory.into()))?;
        self.0 += count;
        Ok(())
    }
}

impl Drop for GuardQuota {
    fn drop(&mut self) {
        ALLOWED.fetch_sub(self.0, Relaxed);
    }
}

/// Explains why there cannot be another `mprotect` guard.
pub(super) fn name_the_limit(error: io::Error) -> io::Error {
    let guards = ALLOWED.load(Relaxed);
    let message = match *MAX_MAP_COUNT {
        Some(limit) if error.kind() == io::ErrorKind::OutOfMemory => format!(
            "{guards} stacks with mprotect guards, at two mappings each, are all that \
             vm.max_map_count = {limit} has room for; raise it with sysctl, or use the \
             guard regions of Linux 6.13 or later"
        ),
        _ => format!("mprotect could not guard a stack after {guards} others: {error}"),
    };
    io::Error::new(error.kind(), message)
}
