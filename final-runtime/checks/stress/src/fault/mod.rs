//! What the OS can be made to do to this process, and to no other.
//!
//! Rust aborts when the heap cannot grow, whatever the library does. So address space runs
//! out for stacks alone: they are made huge, and the limit leaves room for a few and a
//! half. OS threads run out in the same way, since `RLIMIT_NPROC` does not bind root and
//! counts a user's other processes.

mod limits;
mod signals;

use std::str::FromStr;
use std::time::Duration;

use fastrand::Rng;
use final_runtime as vt;
use rlimit::Resource;
use vt::diagnostics::ThreadKind;

use crate::resources::Held;
use crate::totals::TOTALS;
use limits::{CAUSE, with_limit};
pub(crate) use limits::{excuses, is_short, lift_limits};
use signals::{count_signals, with_storm};

const HUGE_STACK: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    None,
    Descriptors,
    AddressSpace,
    OsThreads,
    Signals,
}

impl Fault {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Descriptors => "descriptors",
            Self::AddressSpace => "address-space",
            Self::OsThreads => "os-threads",
            Self::Signals => "signals",
        }
    }

    pub(crate) fn was_felt(self) -> bool {
        self == Self::None || TOTALS.faults.get() > 0
    }

    pub(crate) fn os_thread_stack(self) -> usize {
        match self {
            Self::OsThreads => HUGE_STACK,
            _ => 2 << 20,
        }
    }

    pub(crate) fn virtual_thread_stack(self) -> usize {
        match self {
            Self::AddressSpace => HUGE_STACK,
            _ => 256 << 10,
        }
    }

    pub(crate) fn prepare(self) {
        rlimit::increase_nofile_limit(8192).unwrap();
        // glibc would reserve 64 MiB for each of many arenas, out of the half that is left.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if matches!(self, Self::AddressSpace | Self::OsThreads) {
            // SAFETY: the call takes no pointer.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
        }
        // A bound thread's stack is its OS thread's.
        let is_bound = matches!(vt::metrics().thread_kind, ThreadKind::Bound { .. });
        match self {
            Self::None => {}
            Self::Descriptors => CAUSE.set("Too many open files").unwrap(),
            Self::AddressSpace if !is_bound => CAUSE.set("ulimit -v").unwrap(),
            Self::AddressSpace | Self::OsThreads => CAUSE.set("the OS refused a thread").unwrap(),
            Self::Signals => count_signals(),
        }
    }

    /// Calls `act` under the fault, at a random strength.
    pub(crate) fn during(self, random: &mut Rng, act: impl FnOnce()) {
        let room_for_stacks = |count: usize| {
            let mapped = memory_stats::memory_stats().unwrap().virtual_mem;
            mapped + count * HUGE_STACK + HUGE_STACK / 2
        };
        match self {
            Self::None => act(),
            Self::Descriptors => {
                let limit = Held::now().descriptors + random.usize(..40);
                with_limit(Resource::NOFILE, limit, act);
            }
            Self::AddressSpace => {
                with_limit(Resource::AS, room_for_stacks(random.usize(..60)), act)
            }
            Self::OsThreads => with_limit(Resource::AS, room_for_stacks(random.usize(..8)), act),
            Self::Signals => with_storm(Duration::from_micros(random.u64(50..500)), act),
        }
    }
}

impl FromStr for Fault {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        use Fault::{AddressSpace, Descriptors, OsThreads, Signals};
        let mut all = [Self::None, Descriptors, AddressSpace, OsThreads, Signals].into_iter();
        match all.find(|fault| fault.name() == name) {
            Some(AddressSpace | OsThreads) if !cfg!(target_os = "linux") => {
                Err("only Linux enforces a limit on address space")
            }
            fault => fault.ok_or("there is no such fault"),
        }
    }
}
