//! What the OS can be made to do to this process, and to no other.
//!
//! Rust aborts when the heap cannot grow, whatever the library does. So address space runs
//! out for stacks alone: they are made huge, and the limit leaves room for a few and a
//! half. OS threads run out in the same way, since `RLIMIT_NPROC` does not bind root and
//! counts a user's other processes.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{mem, ptr};

use fastrand::Rng;
use rlimit::Resource;

use crate::ledger::TOTALS;
use crate::resources::Held;

const HUGE_STACK: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    None,
    Descriptors,
    AddressSpace,
    OsThreads,
    Signals,
}

/// While a limit is lowered, what an error must say to be put down to that.
static CAUSE: OnceLock<&str> = OnceLock::new();
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// The limit that is lowered, and what it was.
static LOWERED: Mutex<Option<(Resource, (u64, u64))>> = Mutex::new(None);

/// Whether the OS may refuse things now.
pub(crate) fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// Whether `message` is that of a refusal which is due, and names its cause.
pub(crate) fn excuses(message: &str) -> bool {
    is_short() && CAUSE.get().is_some_and(|cause| message.contains(cause))
}

pub(crate) fn lift_limits() {
    if let Some((resource, (soft, hard))) = LOWERED.lock().unwrap().take() {
        resource.set(soft, hard).unwrap();
    }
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
        match self {
            Self::None => {}
            Self::Descriptors => CAUSE.set("Too many open files").unwrap(),
            Self::AddressSpace => CAUSE.set("ulimit -v").unwrap(),
            Self::OsThreads => CAUSE.set("the OS refused a thread").unwrap(),
            Self::Signals => count_signals(),
        }
        // glibc would reserve 64 MiB for each of many arenas, out of the half that is left.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if matches!(self, Self::AddressSpace | Self::OsThreads) {
            // SAFETY: the call takes no pointer.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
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

fn with_limit(resource: Resource, limit: usize, act: impl FnOnce()) {
    let (soft, hard) = resource.get().unwrap();
    *LOWERED.lock().unwrap() = Some((resource, (soft, hard)));
    IS_SHORT.store(true, Relaxed);
    resource.set(soft.min(limit as u64), hard).unwrap();
    act();
    lift_limits();
    IS_SHORT.store(false, Relaxed);
}

/// The handler interrupts system calls, and runs on whatever stack is in use.
fn count_signals() {
    extern "C" fn count(_: libc::c_int) {
        TOTALS.faults.add(1);
    }
    // SAFETY: all zeroes is an action with no flags, and the handler only adds to an atomic.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = count as extern "C" fn(_) as libc::sighandler_t;
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut()), 0);
    }
}

fn with_storm(lull: Duration, act: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                signal_own_threads();
                std::thread::sleep(lull);
            }
        });
        act();
        is_over.store(true, Relaxed);
    });
}

/// Linux would give a signal for the whole process to its first thread every time.
#[cfg(target_os = "linux")]
fn signal_own_threads() {
    for task in std::fs::read_dir("/proc/self/task").unwrap().flatten() {
        let id: libc::pid_t = task.file_name().to_string_lossy().parse().unwrap();
        // SAFETY: the call takes no pointer, and reaches only this process.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, libc::SIGUSR1) };
    }
}

#[cfg(not(target_os = "linux"))]
fn signal_own_threads() {
    // SAFETY: the call takes no pointer, and reaches only this process.
    unsafe { libc::kill(libc::getpid(), libc::SIGUSR1) };
}
