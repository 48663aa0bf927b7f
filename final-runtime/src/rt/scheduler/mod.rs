//! The scheduler: a ForkJoin pool in FIFO mode. Any carrier may run any thread that is ready.
//!
//! ```text
//! woken by the running thread   -> the worker's next-to-run slot
//! woken by a socket or a timer  -> the worker's `woken` queue
//! spawned on it, or yielded     -> the worker's `background` queue
//! spawned or woken elsewhere    -> the injector
//! ```
//!
//! Read [`core`](self::core) first: its `next_task` is the whole policy.
//!
//! | module | job |
//! |---|---|
//! | [`worker`], [`queue`], [`next_slot`], [`driver`] | where threads wait, and what wakes them |
//! | [`core`](self::core), [`tick`], [`budget`] | whose turn it is, and for how long |
//! | [`carrier`], [`caches`], [`turn`], [`compact`] | a carrier's life, and one thread's time on it |
//! | [`local`], [`spawn`], [`promises`] | what threads ask of the scheduler |
//! | [`fork`] | what is left of a scheduler in a child process |
//! | [`replacement`], [`relief`] | what the watchdog does about a carrier that one thread holds |
//! | [`idle`], [`sleep`], [`watchdog_idle`], [`shutdown`], [`live_count`], [`registry`], [`limit`] | the other protocols |
//! | [`compensators`] | the OS threads for calls that block |
//! | [`simulation`] | another loop, for tests on virtual time |
//! | [`gauges`], [`recorder`] | what diagnostics read |
//!
//! A scheduler whose threads are bound has no workers and no carriers.

mod budget;
mod caches;
mod carrier;
mod compact;
mod compensators;
mod core;
mod driver;
mod fork;
mod gauges;
mod idle;
mod limit;
mod live_count;
mod local;
mod next_slot;
mod pinned_wait;
mod promises;
mod queue;
mod recorder;
mod registry;
mod relief;
mod replacement;
mod shutdown;
mod simulation;
mod sleep;
mod spawn;
mod tick;
mod turn;
mod watchdog_idle;
mod worker;

use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fmt, io};

use crossbeam_utils::CachePadded;

use crate::rt::compensator::Pool;
use crate::rt::continuation::measure_switch;
use crate::rt::stack::{Guard, StackPool};
use crate::rt::task::{Hook, TaskRef};
use crate::rt::tls::{Layout, Support, carrier_local};
use crate::sys::per_process::Process;
use crate::sys::spawn_named;
use crate::time::virtual_clock::VirtualClock;
use crate::util::shim::Lock;
pub(crate) use budget::{Quantum, spend_budget, spend_budget_within, yield_if_allowed};
pub(crate) use carrier::Carrier;
use carrier::CarrierList;
use compact::RunStacks;
use compensators::Compensators;
pub(crate) use compensators::{BlockingCall, CallKind};
use driver::Driver;
pub(crate) use gauges::{Gauge, Gauges};
use limit::ThreadLimit;
pub(crate) use local::{Suspend, can_park, run_next_if_new, settled_mount, suspend, with_poller};
use pinned_wait::FirstPinnedWait;
pub(crate) use pinned_wait::{PinnedWait, note_pinned_wait};
pub(crate) use recorder::{EventKind, Recorded, Recorder};
use registry::Registry;
pub(crate) use registry::RegistryKey;
pub(crate) use replacement::Mount;
pub(crate) use simulation::Simulation;
use watchdog_idle::WatchdogIdle;
use worker::Workers;

/// How long a spare carrier or an idle compensator waits for work before it exits.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(crate) struct Config {
    pub(crate) parallelism: usize,
    pub(crate) stack_size: usize,
    pub(crate) stack_guard: Guard,
    pub(crate) max_threads: Option<usize>,
    pub(crate) max_carriers: usize,
    pub(crate) max_compensators: usize,
    pub(crate) support: Support,
}

impl Config {
    /// `None` if the threads are bound.
    #[inline]
    pub(crate) fn blocks(&self) -> Option<&'static Layout> {
        match self.support {
            Support::Blocks { layout, .. } => Some(layout),
            Support::None(_) => None,
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("parallelism", &self.parallelism)
            .field("stack_size", &self.stack_size)
            .field("max_threads", &self.max_threads)
            .field("max_carriers", &self.max_carriers)
            .field("max_compensators", &self.max_compensators)
            .finish_non_exhaustive()
    }
}

pub(crate) struct Scheduler {
    this: Weak<Self>,
    pub(crate) config: Config,
    pub(crate) hook: Hook,
    process: Process,
    pub(crate) workers: Workers,
    pub(crate) registry: Registry<TaskRef>,
    pub(crate) stacks: Arc<StackPool>,
    promise_batch: usize,
    run_stacks: RunStacks,
    /// Its jobs are the indices of workers that need a carrier.
    carrier_pool: Pool<usize>,
    carrier_list: Lock<CarrierList>,
    pub(crate) compensator: Compensators,
    pub(crate) watchdog_idle: Arc<WatchdogIdle>,
    /// It has one under `test::run`.
    clock: Option<VirtualClock>,
    /// Counting every thread in one place costs a contended cache line, so it is done only if
    /// there is a limit to enforce.
    limit: Option<CachePadded<ThreadLimit>>,
    /// Whether there is something to say when many threads are alive.
    has_advice: AtomicBool,

    pub(crate) recorder: Recorder,
    /// One for each worker, and a last one for what happens outside the workers.
    pub(crate) gauges: Box<[CachePadded<Gauges>]>,
    /// Spawns that gave an error.
    pub(crate) refused: Gauge,
    /// Threads that were spawned, and then could not start.
    pub(crate) failed_starts: Gauge,
    pub(crate) pinned_events: Gauge,
    pub(crate) first_pinned_wait: FirstPinnedWait,
    /// How many `local!` values its threads have.
    pub(crate) local_values: CachePadded<AtomicIsize>,
}

carrier_local! {
    /// It is set on every OS thread that a scheduler has started.
    static CURRENT: *const Scheduler = ptr::null();
}

/// Calls `f` with the scheduler that started this OS thread, if one did. `f` may suspend.
#[inline]
pub(crate) fn with_current<R>(f: impl FnOnce(&Scheduler) -> R) -> Option<R> {
    // SAFETY: an `Entered` keeps it alive while the pointer is set, here or on a waiting carrier.
    // A thread that suspends moves
    // only to another carrier of the same scheduler, and one stays until all threads have ended.
    unsafe { CURRENT.get().as_ref() }.map(f)
}

/// Makes a scheduler the calling OS thread's while it lives.
struct Entered(Arc<Scheduler>, std::marker::PhantomData<*const ()>);

impl Deref for Entered {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.0
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(ptr::null());
    }
}

impl Scheduler {
    /// All of a scheduler but its OS threads.
    pub(crate) fn new(config: Config, clock: Option<VirtualClock>) -> io::Result<Arc<Self>> {
        fork::leave_schedulers_in_children();
        let reserved = config.blocks().map_or(0, Layout::reserved_size);
        let stacks = StackPool::new(config.stack_size, reserved, config.stack_guard);
        let (is_bound, has_advice) = match config.support {
            Support::Blocks {
                allocator_is_per_thread,
                ..
            } => (false, allocator_is_per_thread),
            Support::None(_) => (true, true),
        };
        if !is_bound {
            measure_switch(&stacks)?;
        }
        let workers = if is_bound && clock.is_none() {
            0
        } else {
            config.parallelism
        };
        let watchdog_idle = Arc::new(WatchdogIdle::new(workers));
        let drivers = Driver::for_workers(workers, &watchdog_idle)?;
        let registry = Registry::new(workers);
        Ok(Arc::new_cyclic(|this: &Weak<Self>| Self {
            this: this.clone(),
            hook: Hook {
                schedule: local::schedule,
                scheduler: this.clone(),
                shutdown: Arc::default(),
                is_bound,
            },
            process: Process::current(),
            workers: Workers::new(drivers),
            promise_batch: promises::promise_batch(config.stack_guard, registry.shards()),
            registry,
            stacks: Arc::new(stacks),
            run_stacks: RunStacks::default(),
            carrier_pool: Pool::new(config.max_carriers, KEEP_ALIVE),
            carrier_list: Lock::default(),
            compensator: Compensators::new(config.max_compensators),
            watchdog_idle,
            clock,
            limit: config
                .max_threads
                .map(|max| CachePadded::new(ThreadLimit::new(max))),
            has_advice: AtomicBool::new(has_advice),
            recorder: Recorder::default(),
            gauges: (0..=workers).map(|_| CachePadded::default()).collect(),
            refused: Gauge::default(),
            failed_starts: Gauge::default(),
            pinned_events: Gauge::default(),
            first_pinned_wait: FirstPinnedWait::default(),
            local_values: CachePadded::default(),
            config,
        }))
    }

    pub(crate) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed from an `Arc`")
    }

    fn enter(self: Arc<Self>) -> Entered {
        CURRENT.set(Arc::as_ptr(&self));
        Entered(self, std::marker::PhantomData)
    }

    /// Starts an OS thread on which the free functions use this scheduler.
    pub(crate) fn start_os_thread(
        &self,
        name: &str,
        body: impl FnOnce(&Self) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let scheduler = self.to_arc();
        spawn_named(name, move || body(&scheduler.enter()))
    }

    /// What a thread or a carrier calls to read the virtual clock from then on, if there is one.
    #[inline]
    fn clock_installer(&self) -> impl FnOnce() + Send + 'static {
        let clock = self
            .clock
            .as_ref()
            .map(|clock| NonNull::from(clock).expose_provenance());
        move || {
            if let Some(address) = clock {
                // SAFETY: the scheduler outlives its threads, and its carrier uninstalls the clock.
                unsafe {
                    NonNull::<VirtualClock>::with_exposed_provenance(address)
                        .as_ref()
                        .install()
                };
            }
        }
    }

    /// Counts the park of a bound thread, or of one whose carrier has been replaced.
    pub(crate) fn count_park_outside_workers(&self) {
        self.gauges[self.gauges.len() - 1].parks.add(1);
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.workers.shutdown.has_stopped()
    }

    /// Lets the scheduler stop when its last thread ends. Returns whether it has.
    pub(crate) fn close(&self) -> bool {
        self.workers.close() && self.stop_if_last()
    }

    /// As a carrier does before it sleeps, for whoever ends a thread elsewhere.
    fn stop_if_last(&self) -> bool {
        let has_stopped = self.workers.try_stop();
        if has_stopped {
            self.close_pools();
        }
        has_stopped
    }

    fn close_pools(&self) {
        self.compensator.close();
        self.carrier_pool.close();
        self.watchdog_idle.wake_watchdog();
    }

    /// A carrier calls this when it finds that the scheduler has stopped.
    fn release_resources(&self) {
        self.close_pools();
        for run_stack in self.run_stacks.take_unused() {
            // SAFETY: a carrier between two turns is in no continuation.
            unsafe { run_stack.destroy() };
        }
    }
}
