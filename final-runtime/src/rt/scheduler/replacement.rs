//! The replacement protocol: a worker has one carrier at a time, and loses no thread when that
//! carrier is replaced.
//!
//! ```text
//!                    begin_mount                 replace
//!   in the scheduler ===========>  mounted  ---------------->  replaced
//!                    <===========                                  |
//!                     end_mount                                    | end_mount
//!                                                                  v
//!                                                          leaves the worker
//! ```
//!
//! The watchdog may take a carrier's worker away at any moment of a mount, and only then. Both
//! `replace` and `end_mount` change one word, so exactly one of them wins. The thread that is
//! mounted goes on undisturbed. It may still wake and spawn threads onto the old worker, whose
//! new carrier could be asleep:
//!
//! - A push to a queue is announced, as it always is.
//! - A push to the slot is not, so the pusher checks afterwards whether it has been replaced. The
//!   watchdog empties the slot after it has replaced the carrier. Both swap the slot. If the
//!   pusher is first, the watchdog finds the thread. If the watchdog is, the pusher acquires the
//!   replacement from that swap, and moves the thread to a queue itself.
//! - A thread that yields with no other queued is not announced either, since its carrier would
//!   run it next. The new carrier may be busy, so the old one announces work as it leaves.
//! - At the end of the mount, the old carrier may set a timer or end the last thread. So it
//!   interrupts the new carrier's sleep as it leaves.
//!
//! **Orderings.** `begin_mount` releases what the carrier has written to the worker, and `replace`
//! acquires that for the next carrier.
//!
//! Loom models: `replacement`.

use super::worker::{Worker, Workers};
use crate::util::shim::AtomicU64;
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};

const MOUNTED: u64 = 1;
const REPLACED: u64 = 2;
/// The bits above the two flags count the carrier's mounts.
const ONE_MOUNT: u64 = 4;

/// What one carrier is doing.
#[derive(Default)]
pub(crate) struct MountStatus(AtomicU64);

/// One unbroken stay of a thread on a carrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mount(pub(crate) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum AfterMount {
    StillServing,
    Replaced,
}

impl MountStatus {
    #[inline]
    pub(crate) fn begin_mount(&self) {
        self.0
            .store((self.0.load(Relaxed) + ONE_MOUNT) | MOUNTED, Release);
    }

    #[inline]
    pub(crate) fn end_mount(&self) -> AfterMount {
        let unmounted = self.0.load(Relaxed) & !(MOUNTED | REPLACED);
        if self.0.swap(unmounted, Relaxed) & REPLACED == 0 {
            AfterMount::StillServing
        } else {
            AfterMount::Replaced
        }
    }

    /// The mount that is going on. This is safe to call in a signal handler.
    #[inline]
    pub(crate) fn mount(&self) -> Option<Mount> {
        let status = self.0.load(Acquire);
        (status & MOUNTED != 0).then_some(Mount(status & !REPLACED))
    }

    #[inline]
    pub(crate) fn is_replaced(&self) -> bool {
        self.0.load(Relaxed) & REPLACED != 0
    }
}

impl Workers {
    /// Takes `worker` from the carrier with that `status`, if it is still in `mount`. The caller
    /// then owes the worker a new carrier.
    #[must_use]
    pub(crate) fn replace(&self, worker: &Worker, status: &MountStatus, mount: Mount) -> bool {
        let is_replaced = status
            .0
            .compare_exchange(mount.0, mount.0 | REPLACED, Acquire, Relaxed)
            .is_ok();
        if is_replaced {
            self.empty_slot(worker);
        }
        is_replaced
    }

    /// A carrier calls this when it has dealt with the thread that it was replaced under.
    pub(crate) fn leave(&self, worker: &Worker) {
        self.empty_slot(worker);
        self.announce_work();
        worker.driver.interrupt();
    }
}
