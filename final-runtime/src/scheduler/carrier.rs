//! The part of a carrier that other OS threads can reach.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use crossbeam_deque::{Injector, Stealer};
use crossbeam_utils::CachePadded;

use super::Scheduler;
use super::census::Tally;
use super::entry::Entry;
use super::gauges::Gauges;
use super::inbox::{Doorbell, Inbox};
use super::residents::Residents;
use super::vigil::Rest;
use crate::poller::{Poller, Registry};
use crate::shim::Lock;
use crate::sys::os_thread::OsThread;
use crate::thread::{RecordRef, Runnable, ThreadId};
use crate::time::Instant;
use crate::timers::Timers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// One of the `parallelism` carriers that live as long as the runtime.
    Regular,
    /// It takes new threads only while every regular carrier is stuck, and exits when
    /// it is not needed and has no residents.
    Spare,
}

pub(crate) struct Carrier {
    pub(crate) index: usize,
    pub(crate) role: Role,
    pub(super) scheduler: Weak<Scheduler>,
    pub(super) registry: Arc<Registry>,
    pub(crate) os_thread: OnceLock<OsThread>,
    pub(super) stealer: Stealer<Entry>,
    /// The id of the thread that has it stuck, or zero.
    pub(super) stuck_in: AtomicU64,
    /// New threads that other carriers have placed here.
    pub(super) forwarded: Injector<Entry>,
    pub(super) inbox: CachePadded<Inbox<Runnable>>,
    pub(super) activity: CachePadded<Activity>,
}

/// What the carrier writes all the time, and others read rarely.
pub(super) struct Activity {
    pub(super) tally: Tally,
    pub(super) gauges: Gauges,
    pub(super) rest: Rest,
    /// These two are under locks only so that the watchdog can serve them while the
    /// carrier is stuck.
    pub(super) poller: Lock<Poller>,
    pub(super) timers: Lock<Timers>,
    pub(super) residents: Residents<RecordRef>,
}

impl Carrier {
    pub(super) fn new(
        scheduler: Weak<Scheduler>,
        index: usize,
        role: Role,
        poller: Poller,
        stealer: Stealer<Entry>,
    ) -> Self {
        Self {
            index,
            role,
            scheduler,
            registry: Arc::clone(poller.registry()),
            os_thread: OnceLock::new(),
            stealer,
            stuck_in: AtomicU64::new(0),
            forwarded: Injector::new(),
            inbox: CachePadded::new(Inbox::new()),
            activity: CachePadded::new(Activity {
                tally: Tally::default(),
                gauges: Gauges::default(),
                rest: Rest::default(),
                poller: Lock::new(poller),
                timers: Lock::new(Timers::new()),
                residents: Residents::new(),
            }),
        }
    }

    /// Counts a thread among its residents.
    #[inline]
    pub(super) fn lodge(&self, thread: &mut Runnable) {
        let slot = self.activity.residents.insert(thread.record().clone());
        let carried = thread.carried();
        (carried.last_carrier, carried.slot) = (self.index as u16, slot);
    }

    /// Wakes the residents whose timers are due.
    pub(super) fn fire_timers(&self, now: Instant) {
        // A thread's timer is cancelled before it gives up its slot.
        let mut timers = self.activity.timers.lock();
        let residents = self.activity.residents.lock();
        timers.expire(now, |slot| residents[slot as usize].wake());
    }

    /// Hands over a resident that was woken on another OS thread.
    pub(super) fn deliver(&self, thread: Runnable) {
        self.post(Some(thread));
    }

    /// Makes it look around before it next sleeps.
    pub(super) fn knock(&self) {
        self.post(None);
    }

    fn post(&self, mail: Option<Runnable>) {
        if self.inbox.send(mail) == Doorbell::Ring {
            self.registry.ring_doorbell();
        }
    }

    /// Ends the wait of a thread that is pinned here.
    pub(crate) fn unpark_os_thread(&self) {
        self.os_thread.get().expect("it has started").unpark();
    }

    /// How many threads live here or are about to.
    pub(super) fn load(&self) -> usize {
        self.residents() + self.forwarded.len()
    }

    /// Whether it takes new threads, which a regular carrier always does.
    #[inline]
    pub(crate) fn is_accepting(&self) -> bool {
        self.activity.residents.is_accepting()
    }

    pub(crate) fn for_each_resident(&self, visit: impl FnMut(&RecordRef)) {
        self.activity.residents.for_each(visit);
    }

    #[inline]
    pub(crate) fn is_stuck(&self) -> bool {
        self.stuck_in.load(Relaxed) != 0
    }

    /// Whether it is a fit home for new threads, so that no spare is needed.
    #[inline]
    pub(crate) fn is_healthy_regular(&self) -> bool {
        self.role == Role::Regular && !self.is_stuck()
    }

    /// Whether it is stuck in a thread other than `resident`.
    #[inline]
    pub(crate) fn strands(&self, resident: ThreadId) -> bool {
        let culprit = self.stuck_in.load(Relaxed);
        culprit != 0 && culprit != resident.as_u64()
    }
}

impl PartialEq for Carrier {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
