//! Runs a crate's wait on one carrier with no spare, and observes it from an OS thread.
//!
//! No wait ends until the observer releases it. So the results come from the order of events, and a
//! slow machine gives the same ones.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use final_runtime as vt;
use final_runtime::diagnostics::{ThreadKind, TracePinned};

/// How many waits must overlap.
const WAITS: usize = 200;
const TIMEOUT: Duration = Duration::from_millis(100);
/// After this long the test fails, so that it does not hang.
const PATIENCE: Duration = Duration::from_secs(60);
/// How many looks in a row must find the carrier blocked. A single one may catch it at a lock of
/// the allocator.
const LOOKS: usize = 50;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

type Body = dyn Fn(&Probe) -> Outcome + Send + Sync;

/// Something for threads to wait for.
pub(crate) struct Scene {
    body: Arc<Body>,
    all_arrived: Box<dyn FnMut() -> bool>,
    release: Box<dyn FnOnce()>,
}

impl Scene {
    /// Each thread runs `body`, which makes one call inside [`Probe::wait`] and checks its result.
    /// `release` lets all such calls succeed, including those that begin later.
    pub(crate) fn new(
        body: impl Fn(&Probe) -> Outcome + Send + Sync + 'static,
        release: impl FnOnce() + 'static,
    ) -> Self {
        Self {
            body: Arc::new(body),
            all_arrived: Box::new(|| true),
            release: Box::new(release),
        }
    }

    /// The waits count as overlapping only once the other side confirms that it has them all.
    pub(crate) fn confirmed_by(mut self, all_arrived: impl FnMut() -> bool + 'static) -> Self {
        self.all_arrived = Box::new(all_arrived);
        self
    }
}

/// Marks the call that a row is about.
pub(crate) struct Probe {
    timeout: Option<Duration>,
    begun: AtomicUsize,
    ended: AtomicUsize,
}

impl Probe {
    pub(crate) fn wait<T>(&self, call: impl FnOnce() -> T) -> T {
        let counted = || {
            self.begun.fetch_add(1, SeqCst);
            call()
        };
        let result = match self.timeout {
            Some(timeout) => vt::timeout(timeout, counted),
            None => counted(),
        };
        self.ended.fetch_add(1, SeqCst);
        result
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waiting {
    Parks,
    Pins,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parks => "parks",
            Self::Pins => "**pins**",
        })
    }
}

/// A crate parks if all its waits are in progress at once while the carrier is idle.
pub(crate) fn how_it_waits(scene: fn(usize) -> Scene) -> Waiting {
    let mut scene = scene(WAITS);
    let mut run = Run::start(&scene, WAITS, None);
    let waiting = run.until("the waits neither overlap nor pin", |run| {
        if let Some(early) = run.threads.iter().position(|thread| thread.is_finished()) {
            let outcome = run.threads.swap_remove(early).join();
            panic!("a thread ended before its release, with {outcome:?}");
        }
        if run.probe.begun.load(SeqCst) == WAITS && (scene.all_arrived)() && run.is_idle() {
            return Some(Waiting::Parks);
        }
        run.is_pinned().then_some(Waiting::Pins)
    });
    assert_eq!(run.probe.ended.load(SeqCst), 0, "a call did not wait");
    (scene.release)();
    run.finish().into_iter().for_each(Result::unwrap);
    waiting
}

/// Lets the deadline of one wait pass, and only then releases the wait.
pub(crate) fn what_a_deadline_does(scene: fn(usize) -> Scene, waiting: Waiting) -> &'static str {
    let scene = scene(1);
    let mut run = Run::start(&scene, 1, Some(TIMEOUT));
    run.until("the wait does not begin", |run| {
        (run.probe.begun.load(SeqCst) == 1).then_some(())
    });
    match waiting {
        // The carrier fires its timers in order, so the deadline's comes before this one.
        Waiting::Parks => run.runtime.run(|| vt::sleep(TIMEOUT)),
        Waiting::Pins => thread::sleep(TIMEOUT),
    }
    run.until("the thread keeps running after its deadline", |run| {
        (run.is_idle() || run.is_pinned()).then_some(())
    });
    let ended_by_itself = run.probe.ended.load(SeqCst) == 1;
    (scene.release)();
    match (ended_by_itself, run.finish().remove(0)) {
        (true, Ok(())) => panic!("the call succeeded before its release"),
        (true, Err(error)) => {
            println!("    the deadline gave: {error}");
            "ends it"
        }
        (false, Ok(())) => "is ignored",
        (false, Err(_)) => "fails it once the wait is over",
    }
}

/// Threads that play a scene on a runtime of their own.
struct Run {
    runtime: vt::Runtime,
    probe: Arc<Probe>,
    threads: Vec<vt::JoinHandle<Outcome>>,
    /// The file in which the kernel gives the state of the carrier.
    carrier_status: String,
    /// How many looks in a row have found the carrier blocked.
    blocked_looks: usize,
    /// How many parks there had been at the last look.
    parks: u64,
}

impl Run {
    fn start(scene: &Scene, threads: usize, timeout: Option<Duration>) -> Self {
        let builder = vt::Runtime::builder().parallelism(1).max_carriers(1);
        let runtime = builder.trace_pinned(TracePinned::Off).build().unwrap();
        let kind = runtime.metrics().thread_kind;
        assert_eq!(kind, ThreadKind::Ordinary);
        let carrier = runtime.run(|| fs::read_link("/proc/thread-self").unwrap());
        let probe = Arc::new(Probe {
            timeout,
            begun: AtomicUsize::new(0),
            ended: AtomicUsize::new(0),
        });
        let spawn = |_| {
            let (body, probe) = (scene.body.clone(), probe.clone());
            runtime.spawn(move || body(&probe))
        };
        Self {
            threads: (0..threads).map(spawn).collect(),
            carrier_status: format!("/proc/{}/status", carrier.display()),
            blocked_looks: 0,
            parks: 0,
            runtime,
            probe,
        }
    }

    fn is_idle(&self) -> bool {
        let metrics = self.runtime.metrics();
        metrics.running_threads + metrics.queued_threads == 0
    }

    /// Whether the carrier stays asleep in the kernel with a thread mounted. A carrier that only
    /// lacks a processor is not asleep.
    fn is_pinned(&mut self) -> bool {
        let metrics = self.runtime.metrics();
        let status = fs::read_to_string(&self.carrier_status).unwrap();
        let blocked = status.contains("State:\tS")
            && metrics.running_threads == 1
            && metrics.parks == self.parks;
        self.parks = metrics.parks;
        self.blocked_looks = if blocked { self.blocked_looks + 1 } else { 0 };
        self.blocked_looks >= LOOKS
    }

    fn until<T>(&mut self, failure: &str, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            let in_time = started.elapsed() < PATIENCE;
            assert!(in_time, "{failure}\n{:?}", self.runtime.metrics());
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn finish(mut self) -> Vec<Outcome> {
        self.until("the release does not end the waits", |run| {
            let all_ended = run.threads.iter().all(|thread| thread.is_finished());
            all_ended.then_some(())
        });
        let join = |thread: vt::JoinHandle<Outcome>| thread.join().unwrap();
        self.threads.into_iter().map(join).collect()
    }
}
