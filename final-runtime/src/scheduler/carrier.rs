//! The part of a carrier that other OS threads can reach.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crossbeam_deque::{Injector, Stealer};
use crossbeam_utils::CachePadded;
use slab::Slab;

use super::census::Tally;
use super::inbox::{Doorbell, Inbox};
use crate::poller::Registry;
use crate::shim::Lock;
use crate::thread::{Record, Runnable, ThreadId, Unstarted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// One of the `parallelism` carriers that live as long as the runtime.
    Regular,
}

pub(crate) struct Carrier {
    pub(crate) index: usize,
    pub(crate) role: Role,
    pub(super) poller: Arc<Registry>,
    pub(super) os_thread: OnceLock<std::thread::Thread>,
    pub(super) stealer: Stealer<Unstarted>,
    /// The id of the thread that has it stuck, or zero.
    stuck_in: AtomicU64,
    /// New threads that other carriers have placed here.
    pub(super) forwarded: Injector<Unstarted>,
    pub(super) inbox: CachePadded<Inbox<Runnable>>,
    pub(super) activity: CachePadded<Activity>,
    /// The length of `activity.residents`, on a cache line that changes less often.
    pub(super) resident_count: CachePadded<AtomicUsize>,
}

/// What the carrier writes all the time, and others read rarely.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) tally: Tally,
    /// Every thread that has started here and not ended. This keeps a parked thread
    /// alive even when nothing else refers to it.
    pub(super) residents: Lock<Slab<Arc<Record>>>,
}

impl Carrier {
    pub(super) fn new(
        index: usize,
        role: Role,
        poller: Arc<Registry>,
        stealer: Stealer<Unstarted>,
    ) -> Self {
        Self {
            index,
            role,
            poller,
            os_thread: OnceLock::new(),
            stealer,
            stuck_in: AtomicU64::new(0),
            forwarded: Injector::new(),
            inbox: CachePadded::new(Inbox::new()),
            activity: CachePadded::default(),
            resident_count: CachePadded::default(),
        }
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
            self.poller.ring_doorbell();
        }
    }

    /// Ends the wait of a thread that is pinned here.
    pub(crate) fn unpark_os_thread(&self) {
        self.os_thread.get().expect("it has started").unpark();
    }

    /// How many threads live here or are about to.
    pub(super) fn load(&self) -> usize {
        self.resident_count.load(Relaxed) + self.forwarded.len()
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.stuck_in.load(Relaxed) != 0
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
