//! [`metrics`].

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::rt::scheduler::{Gauge, Gauges};
use crate::rt::tls::Support;
use crate::runtime::{Handle, Runtime};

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
    /// Whether its threads are ordinary or bound, and why.
    pub thread_kind: ThreadKind,
    /// Threads that have been spawned and have not ended: the sum of the next three.
    pub live_threads: usize,
    /// Threads that are mounted on a carrier, or are bound and not waiting.
    pub running_threads: usize,
    /// Threads that wait for a carrier, new or woken.
    pub queued_threads: usize,
    /// Threads that wait for something else.
    pub parked_threads: usize,
    /// The parked threads by the kind of their wait, with the names that a
    /// [dump](super::Waiting::on) uses, such as `"read"` or `"futex"`.
    pub parked_on: BTreeMap<&'static str, usize>,
    /// Threads spawned so far.
    pub spawned_threads: u64,
    /// Spawns so far that were refused at `max_threads`, or got no stack.
    pub refused_spawns: u64,
    /// Times so far that a carrier took threads from another.
    pub steals: u64,
    /// Times so far that a thread parked.
    pub parks: u64,
    /// Times so far that a thread held its carrier past the threshold, or shorter waits added up.
    pub pinned_events: u64,
    /// How long woken threads have waited for a carrier, on average. It is sampled: after each
    /// poll, the next thread that is queued is timed.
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
    /// Each carrier, spares included. There is none if the threads are bound.
    pub carriers: Vec<CarrierMetrics>,
}

/// What [`spawn`](crate::spawn) starts on a runtime.
///
/// ```
/// use final_runtime::diagnostics::ThreadKind;
///
/// if let ThreadKind::Bound { reason } = final_runtime::metrics().thread_kind {
///     println!("each thread is an OS thread, because {reason}");
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadKind {
    /// Threads that share a few carriers.
    Ordinary,
    /// Threads that each have an OS thread for life. The whole API works on them, at the cost of
    /// OS threads.
    Bound {
        /// Why they cannot be ordinary, such as `"the C library is not glibc"`.
        reason: &'static str,
    },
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
    /// About how many threads are in the run queue that it serves.
    pub ready: usize,
    /// Whether a thread has held it past the threshold, and still does.
    pub is_stuck: bool,
    /// Whether it serves no run queue: it has been replaced, or it waits to replace another.
    pub is_spare: bool,
}

impl Handle {
    /// This runtime's figures. It takes time in proportion to the number of
    /// threads, but stops no thread.
    pub fn metrics(&self) -> Metrics {
        let scheduler = &self.scheduler;
        let is_bound = scheduler.hook.is_bound;
        let (mut live_threads, mut parked_on) = (0, BTreeMap::new());
        scheduler.registry.for_each(|task| {
            live_threads += 1;
            if task.state.is_parked() || (is_bound && task.is_blocked()) {
                let kind = task.latest_wait().0.kind;
                *parked_on.entry(kind.name()).or_default() += 1;
            }
        });
        let parked_threads: usize = parked_on.values().sum();
        let carriers = scheduler.carriers();
        let mounted = carriers
            .iter()
            .filter(|carrier| carrier.status.mount().is_some())
            .count();
        let not_parked = live_threads - parked_threads;
        let running_threads = if carriers.is_empty() {
            not_parked
        } else {
            mounted.min(not_parked)
        };
        let carriers = carriers.iter().map(|carrier| {
            let worker = carrier.worker().map(|index| &scheduler.workers.all[index]);
            CarrierMetrics {
                index: carrier.index,
                ready: worker.map_or(0, |worker| {
                    worker.len() + usize::from(!worker.next.is_empty())
                }),
                is_stuck: carrier.is_stuck.load(Relaxed),
                is_spare: worker.is_none(),
            }
        });

        let each =
            |gauge: fn(&Gauges) -> &Gauge| scheduler.gauges.iter().map(move |it| gauge(it).get());
        let total = |gauge| each(gauge).sum::<u64>();
        let delay_samples = total(|it| &it.delay_samples);
        let (compensators, compensator_queue) = scheduler.compensator.threads_and_backlog();
        let stacks = scheduler.stacks.usage();
        Metrics {
            thread_kind: match scheduler.config.support {
                Support::Blocks { .. } => ThreadKind::Ordinary,
                Support::None(reason) => ThreadKind::Bound { reason },
            },
            live_threads,
            running_threads,
            queued_threads: not_parked - running_threads,
            parked_threads,
            parked_on,
            spawned_threads: scheduler.workers.shutdown.count().spawned,
            refused_spawns: scheduler.refused.get() + scheduler.failed_starts.get(),
            steals: total(|it| &it.steals),
            parks: total(|it| &it.parks),
            pinned_events: scheduler.pinned_events.get(),
            mean_scheduling_delay: Duration::from_nanos(
                total(|it| &it.delay_nanos) / delay_samples.max(1),
            ),
            max_scheduling_delay: Duration::from_nanos(
                each(|it| &it.longest_delay_nanos).max().unwrap_or(0),
            ),
            scheduling_delay_samples: delay_samples,
            compensators,
            compensator_queue,
            local_values: scheduler.local_values.load(Relaxed) as usize,
            stacks: stacks.stacks,
            stack_mapped_bytes: stacks.mapped_bytes,
            stack_resident_bytes: stacks.resident_bytes,
            bytes_frozen: total(|it| &it.bytes_frozen),
            bytes_thawed: total(|it| &it.bytes_thawed),
            carriers: carriers.collect(),
        }
    }
}

impl Runtime {
    /// As [`Handle::metrics`].
    pub fn metrics(&self) -> Metrics {
        self.handle().metrics()
    }
}
