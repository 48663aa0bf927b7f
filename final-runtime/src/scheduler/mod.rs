//! The scheduler: a ForkJoin pool in FIFO mode, whose workers are the carriers.
//!
//! A thread can be stolen until it first runs. From then on it is a resident of
//! one carrier. So there are two kinds of queue:
//!
//! ```text
//! new threads    spawn on a carrier  -> its deque       any carrier may steal
//!                spawn elsewhere     -> the injector    any carrier may take
//!                placement           -> `forwarded`     for one carrier
//! residents      unpark at home      -> `ready`         private, no atomics
//!                unpark elsewhere    -> the inbox       drained into `ready`
//!                yield               -> `yielded`       private, served after `ready`
//! ```
//!
//! A woken migrating thread goes the way of a new one; see [`migration`].
//!
//! | module | job |
//! |---|---|
//! | [`carrier`] | what other OS threads can reach of a carrier |
//! | [`local`], [`mod@pause`] | what its own virtual threads can reach |
//! | [`driver`], [`shift`], [`turn`] | its life, its loop, and one thread's time on it |
//! | [`search`], [`thrift`] | stealing and going to sleep, and when each pays |
//! | [`agenda`], [`pace`], [`budget`] | fairness: whose turn it is, and for how long |
//! | [`placement`] | where a new thread will live |
//! | [`roster`], [`staffing`] | which carriers there are, and when they stop |
//! | [`inbox`], [`idle`], [`census`], [`residents`], [`limit`], [`vigil`] | the other protocols |
//! | [`rescue`] | what the watchdog does for a stuck carrier |
//! | [`housekeeping`] | giving memory back |
//! | [`simulation`] | another loop, for tests on virtual time |
//! | [`gauges`], [`backlog`], [`recorder`] | what diagnostics read |

mod agenda;
mod backlog;
mod budget;
mod carrier;
mod census;
mod driver;
mod entry;
mod gauges;
mod housekeeping;
mod idle;
mod inbox;
mod limit;
mod local;
mod migration;
mod pace;
mod pause;
mod placement;
mod recorder;
mod rescue;
mod residents;
mod roster;
mod search;
mod shift;
mod simulation;
mod staffing;
mod thrift;
mod turn;
mod vigil;

use std::io;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crossbeam_deque::Injector;
use crossbeam_utils::CachePadded;

use crate::stack::StackPool;
use crate::thread::RecordRef;
pub(crate) use budget::{
    Quantum, spend_budget, spend_budget_within, without_budget, yield_if_allowed,
};
pub(crate) use carrier::{Carrier, Role};
pub(crate) use driver::Driver;
use entry::Entry;
pub(crate) use gauges::Mount;
use idle::Idle;
use limit::ThreadLimit;
pub(crate) use local::{lend_carrier_to, schedule, with_poller};
pub(crate) use pause::{Pause, pause, settled_mount};
pub(crate) use recorder::{Happening, Recorded, Recorder, Unmount};
use roster::Roster;
pub(crate) use simulation::Simulation;
pub(crate) use thrift::SpinHistory;
use vigil::Vigil;

/// Tells runtimes apart without keeping one alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SchedulerId(u32);

pub(crate) struct Scheduler {
    pub(crate) id: SchedulerId,
    pub(crate) stacks: Arc<StackPool>,
    pub(crate) recorder: Recorder,
    vigil: Vigil,
    watchdog: OnceLock<std::thread::Thread>,
    injector: Injector<Entry>,
    idle: CachePadded<Idle<Arc<Carrier>>>,
    roster: Roster<Carrier>,
    /// Counting every thread in one place costs a contended cache line, so it is
    /// done only if there is a limit to enforce.
    limit: Option<CachePadded<ThreadLimit>>,
    /// Migrating threads that were woken from outside the carriers.
    migrants_injected: AtomicU64,
    /// Spawns refused at that limit.
    pub(crate) refused: AtomicU64,
    /// Threads for which there was no stack.
    pub(crate) failed_starts: AtomicU64,
}

impl Scheduler {
    pub(crate) fn new(stacks: StackPool, max_threads: Option<usize>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        // With a repeated id, a joiner could run another runtime's thread. That would spoil
        // the census, which is what keeps a carrier alive for its residents.
        let id = NEXT_ID.fetch_update(Relaxed, Relaxed, |id| id.checked_add(1));
        Self {
            id: SchedulerId(id.expect("a process can start 2^32 runtimes at most")),
            stacks: Arc::new(stacks),
            recorder: Recorder::default(),
            vigil: Vigil::default(),
            watchdog: OnceLock::new(),
            injector: Injector::new(),
            idle: CachePadded::default(),
            roster: Roster::new(),
            limit: max_threads.map(|max| CachePadded::new(ThreadLimit::new(max))),
            migrants_injected: AtomicU64::new(0),
            refused: AtomicU64::new(0),
            failed_starts: AtomicU64::new(0),
        }
    }

    /// Queues a new thread. This never switches.
    #[inline]
    pub(crate) fn submit(&self, record: RecordRef) -> io::Result<()> {
        self.admit()?;
        if let Err(record) = local::push_new(self, record) {
            self.submit_from_outside(Entry::new(record))?;
        }
        self.announce_work();
        Ok(())
    }

    fn submit_from_outside(&self, entry: Entry) -> io::Result<()> {
        if !self.roster.admit_from_outside() {
            self.discharge();
            return Err(io::Error::other("the runtime has shut down"));
        }
        self.injector.push(entry);
        Ok(())
    }

    #[inline]
    fn admit(&self) -> io::Result<()> {
        match &self.limit {
            Some(limit) if !limit.take_place() => {
                self.refused.fetch_add(1, Relaxed);
                let message = format!("the runtime is at its limit of max_threads = {}", limit.max);
                // The kind that std gives when the OS refuses a thread.
                Err(io::Error::new(io::ErrorKind::WouldBlock, message))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn discharge(&self) {
        if let Some(limit) = &self.limit {
            limit.give_place_back();
        }
    }

    /// Follows every push to a queue that can be stolen from.
    #[inline]
    fn announce_work(&self) {
        if let Some(sleeper) = self.idle.work_added() {
            sleeper.registry.ring_doorbell();
        }
    }
}
