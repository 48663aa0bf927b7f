//! [`metrics`].

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::scheduler::Role;
use crate::{Handle, Runtime};

/// The figures of the caller's runtime, or else of the default one.
///
/// # Panics
/// If the default runtime is needed and cannot start.
#[track_caller]
pub fn metrics() -> Metrics {
    super::current_runtime().metrics()
}

/// A runtime's figures. They are read one by one while it runs, so under load they can
/// disagree slightly.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::new()?;
/// let metrics = runtime.run(vt::metrics);
/// assert_eq!((metrics.live_threads, metrics.running_threads), (1, 1));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metrics {
    /// Threads that have been spawned and have not ended: the sum of the next three.
    pub live_threads: usize,
    /// Threads that are mounted on a carrier.
    pub running_threads: usize,
    /// Threads that wait for a carrier, new or woken.
    pub queued_threads: usize,
    /// Threads that wait for something else.
    pub parked_threads: usize,
    /// Threads spawned so far.
    pub spawned_threads: u64,
    /// Spawns so far that were refused at `max_threads`, or got no stack.
    pub refused_spawns: u64,
    /// Times so far that a carrier took new threads from another.
    pub steals: u64,
    /// Times so far that a thread parked.
    pub parks: u64,
    /// Times so far that a thread held its carrier past the threshold.
    pub pinned_events: u64,
    /// How long woken threads have waited for their carrier, on average. It is sampled:
    /// after each poll, the last thread in the queue is timed.
    pub mean_scheduling_delay: Duration,
    /// The longest of those samples.
    pub max_scheduling_delay: Duration,
    /// How many samples there have been.
    pub scheduling_delay_samples: u64,
    /// OS threads in the compensator pool, busy or idle.
    pub compensators: usize,
    /// Blocking calls that wait for one.
    pub compensator_queue: usize,
    /// [`local!`](crate::local) values that live threads have: one for each key that
    /// each has used.
    pub local_values: usize,
    /// Stacks in use or kept for reuse, with one that each carrier has for signals.
    pub stacks: usize,
    /// Address space mapped for stacks.
    pub stack_mapped_bytes: usize,
    /// How much of that takes memory.
    pub stack_resident_bytes: usize,
    /// Bytes of compact threads' frames copied to the heap so far.
    pub bytes_frozen: u64,
    /// Bytes copied back.
    pub bytes_thawed: u64,
    /// Each carrier, spares included.
    pub carriers: Vec<CarrierMetrics>,
}

/// One carrier's figures.
///
/// ```
/// let runtime = final_runtime::Runtime::builder().parallelism(3).build()?;
/// assert!(runtime.metrics().carriers.iter().all(|carrier| !carrier.is_stuck));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CarrierMetrics {
    /// Its number, as in its OS thread's name.
    pub index: usize,
    /// The threads that live on it.
    pub residents: usize,
    /// Those of them that wait for their turn.
    pub ready: usize,
    /// Whether a thread has held it past the threshold, and still does.
    pub is_stuck: bool,
    /// Whether it was started because the others were stuck.
    pub is_spare: bool,
}

impl Handle {
    /// This runtime's figures. It takes time in proportion to the number of
    /// threads, but stops no thread.
    pub fn metrics(&self) -> Metrics {
        let scheduler = &self.core.scheduler;
        let ((census, totals), carriers) = (scheduler.totals(), scheduler.carriers());
        let live_threads = census.live() as usize;
        let mounted = carriers.iter().filter(|carrier| carrier.mount().is_some());
        let running_threads = mounted.count().min(live_threads);
        let carriers: Vec<_> = (carriers.iter())
            .map(|carrier| CarrierMetrics {
                index: carrier.index,
                residents: carrier.residents(),
                ready: carrier.ready(),
                is_stuck: carrier.is_stuck(),
                is_spare: carrier.role == Role::Spare,
            })
            .collect();
        let ready: usize = carriers.iter().map(|carrier| carrier.ready).sum();
        let queued_threads =
            (ready + scheduler.waiting_for_any_carrier()).min(live_threads - running_threads);
        let (compensators, compensator_queue) = self.core.compensator.workers_and_backlog();
        let stacks = scheduler.stacks.usage();
        Metrics {
            live_threads,
            running_threads,
            queued_threads,
            parked_threads: live_threads - running_threads - queued_threads,
            spawned_threads: census.spawned,
            refused_spawns: scheduler.refused.load(Relaxed) + scheduler.failed_starts.load(Relaxed),
            steals: totals.steals,
            parks: totals.parks,
            pinned_events: self.core.pinned_events.load(Relaxed),
            mean_scheduling_delay: Duration::from_nanos(
                totals.delay_nanos / totals.delay_samples.max(1),
            ),
            max_scheduling_delay: Duration::from_nanos(totals.longest_delay_nanos),
            scheduling_delay_samples: totals.delay_samples,
            compensators,
            compensator_queue,
            local_values: self.core.local_values.load(Relaxed) as usize,
            stacks: stacks.stacks,
            stack_mapped_bytes: stacks.mapped_bytes,
            stack_resident_bytes: stacks.resident_bytes,
            bytes_frozen: totals.bytes_frozen,
            bytes_thawed: totals.bytes_thawed,
            carriers,
        }
    }
}

impl Runtime {
    /// As [`Handle::metrics`].
    pub fn metrics(&self) -> Metrics {
        self.handle().metrics()
    }
}
