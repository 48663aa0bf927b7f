//! The two ways to make the pages below a stack fault.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::sys::memory::{self, Mapping};

/// Rust probes every page of a large frame, but C code need not, and could step
/// over a guard of one page.
pub(crate) fn guard_size() -> usize {
    memory::page_size().max(32 << 10)
}

/// Mappings left to the rest of the program. With none to spare, `malloc` fails
/// and the process aborts, instead of one thread failing to start.
const SPARE_MAPPINGS: usize = 4096;

/// How many `mprotect` guards there are, in all runtimes.
static PROTECTED: AtomicUsize = AtomicUsize::new(0);

static MAX_MAP_COUNT: LazyLock<Option<usize>> = LazyLock::new(memory::max_map_count);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GuardKind {
    /// Marks in the page table. There can be any number.
    Region,
    /// Pages with no permissions. Each guard costs two of the process's mappings.
    Mprotect,
}

impl GuardKind {
    /// Guard regions if they are seen to work. Success of the call proves
    /// nothing: qemu-user returns it and installs no guard.
    pub(crate) fn best() -> io::Result<Self> {
        let mapping = Mapping::new(memory::page_size())?;
        // SAFETY: the mapping is fresh, and serves only this experiment.
        let installed = unsafe { memory::install_guard_region(mapping.range()) }.is_ok();
        let works = installed && memory::faults(mapping.range().start)?;
        Ok(if works { Self::Region } else { Self::Mprotect })
    }

    /// # Safety
    /// `pages` lies in a live [`Mapping`], and nothing uses it.
    pub(super) unsafe fn install(self, pages: Range<usize>) -> io::Result<()> {
        match self {
            // SAFETY: the caller's promise is the callee's requirement.
            Self::Region => unsafe { memory::install_guard_region(pages) },
            Self::Mprotect => {
                let guards = PROTECTED.fetch_add(1, Relaxed);
                let installed = match *MAX_MAP_COUNT {
                    Some(limit) if 2 * guards + SPARE_MAPPINGS.min(limit / 2) > limit => {
                        Err(io::ErrorKind::OutOfMemory.into())
                    }
                    // SAFETY: the caller's promise is the callee's requirement.
                    _ => unsafe { memory::protect(pages) },
                };
                installed.map_err(|error| {
                    self.note_unmapped(1);
                    name_the_limit(error, guards)
                })
            }
        }
    }

    pub(super) fn note_unmapped(self, guards: usize) {
        if self == Self::Mprotect {
            PROTECTED.fetch_sub(guards, Relaxed);
        }
    }
}

fn name_the_limit(error: io::Error, guards: usize) -> io::Error {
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
