//! [`run`] and [`sweep`].

use std::collections::HashMap;
use std::ops::Range;
use std::panic;
use std::sync::{Arc, mpsc};

use super::outside::{self, Outside};
use super::sockets::Sockets;
use crate::rt::scheduler::Simulation;
use crate::rt::task::ThreadId;
use crate::runtime::{Handle, Runtime};
use crate::thread::JoinHandle;
use crate::time::virtual_clock::{self, UsedSocket, VirtualClock};
use crate::util::environment::from_env;

/// Nothing shows who is expected to end a wait on a lock or a channel, so this names both causes.
const DEADLOCK: &str = "deadlock, no thread can run and none has a deadline. The run does not wait \
                        for anything outside the run, such as an OS thread or another process";

/// Runs `f` as a virtual thread, on virtual time, in an order that `seed` alone decides.
///
/// There is one carrier. The seed decides which thread runs next, and at which blocking
/// calls a thread yields.
/// [`Instant`](crate::time::Instant) stands still until every thread is parked, and then
/// jumps to the earliest deadline. [`blocking`](crate::blocking) runs in place.
///
/// With the `intercept` feature, std's sleeps, timeouts, `Instant` and `SystemTime` follow the
/// same clock, unless threads are bound. On Linux, the run's threads can talk to each other through
/// loopback sockets, and that takes no virtual time. A [`duplex`](super::duplex) stream works
/// everywhere.
///
/// The run does not wait for anything outside it, such as a child process, an OS thread, another
/// runtime, or a socket whose peer is not one of its threads.
///
/// ```
/// use final_runtime as vt;
/// use vt::time::{Duration, Instant};
///
/// const DAY: Duration = Duration::from_secs(24 * 60 * 60);
///
/// vt::test::run(1, || {
///     let start = Instant::now();
///     vt::sleep(DAY);
///     assert_eq!(start.elapsed(), DAY);
/// });
/// ```
///
/// # Panics
/// With `f`'s panic, after printing the seed. With the seed and a dump, if every thread is
/// parked and none has a deadline; or if `f` returns and leaves threads that cannot end
/// without time passing; or if a thread waits for something outside the run; or if a thread
/// panics and its handle is dropped without a join. The threads of a run that failed are never
/// freed.
///
/// ```should_panic
/// final_runtime::test::run(1, final_runtime::park);
/// ```
#[track_caller]
pub fn run<F, T>(seed: u64, f: F) -> T
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let (report, reports) = mpsc::channel();
    let (stuck, ended) = (report.clone(), report.clone());
    let clock = VirtualClock::new(seed, move || drop(stuck.send(Report::Stuck)));
    let scheduler = Runtime::builder()
        .parallelism(1)
        .build_scheduler(Some(clock));
    let scheduler = scheduler.unwrap_or_else(|error| panic!("no runtime: {error}"));
    let runtime = Handle { scheduler };
    let root = runtime.spawn(f);
    let started = runtime.scheduler.start_simulation(
        move |simulation| direct(simulation, root, &report),
        move || drop(ended.send(Report::AllEnded)),
    );
    started.unwrap_or_else(|error| panic!("no runtime: {error}"));

    let next = || reports.recv().expect("the carrier reports before it exits");
    let failed =
        format!("vt::test::run failed with seed {seed} (VT_SEED={seed} narrows a sweep to it)");
    let root = match next() {
        Report::RootEnded(root) => root,
        Report::Failed(reason) => panic!("{failed}: {reason}\n{}", runtime.dump()),
        Report::Stuck | Report::AllEnded => panic!("{failed}: {DEADLOCK}\n{}", runtime.dump()),
    };
    let result = root.join().unwrap_or_else(|payload| {
        // The test harness captures this along with the panic's own message.
        eprintln!("{failed}");
        panic::resume_unwind(payload)
    });
    match next() {
        Report::AllEnded => {}
        Report::Failed(reason) => panic!("{failed}: {reason}\n{}", runtime.dump()),
        Report::Stuck | Report::RootEnded(_) => panic!(
            "{failed}: the test returned and left threads parked\n{}",
            runtime.dump()
        ),
    }
    runtime.scheduler.join_carriers();
    result
}

/// What the carrier tells the caller of [`run`].
enum Report<T> {
    RootEnded(JoinHandle<T>),
    AllEnded,
    Stuck,
    Failed(String),
}

fn direct<T>(
    simulation: &mut Simulation<'_>,
    root: JoinHandle<T>,
    report: &mpsc::Sender<Report<T>>,
) {
    let mut director = Director {
        simulation,
        sockets: Sockets::default(),
        outside: Outside::default(),
        before_yield: HashMap::new(),
    };
    let mut outcome = Ok(true);
    while outcome.is_ok() && !root.is_finished() {
        outcome = director.step();
        if outcome == Ok(false) && !director.simulation.jump() {
            outcome = virtual_clock::check_adopted_panics().map(|()| virtual_clock::deadlock());
        }
    }
    // The root's own panic is reported before any other failure of its last turn.
    if root.is_finished() {
        drop(report.send(Report::RootEnded(root)));
    }
    // The clock stays where it is, or a thread that ticks would keep the run going for ever.
    while outcome == Ok(true) {
        outcome = director.step();
    }
    if let Err(reason) = outcome.and_then(|_| virtual_clock::check_adopted_panics()) {
        drop(report.send(Report::Failed(reason)));
        virtual_clock::deadlock();
    }
}

/// Gives turns, and checks after each that the seed still decides everything.
struct Director<'a, 'b> {
    simulation: &'a mut Simulation<'b>,
    sockets: Sockets,
    outside: Outside,
    /// The socket that each thread used last, if that thread has yielded since. A call may yield as
    /// it begins, and then does its work in the next turn.
    before_yield: HashMap<ThreadId, UsedSocket>,
}

impl Director<'_, '_> {
    /// Gives one thread a turn, or `false` if all are parked. The error says why the run fails.
    fn step(&mut self) -> Result<bool, String> {
        let Some(step) = self.simulation.step() else {
            return self.outside.check_sockets(&self.sockets).map(|()| false);
        };
        if let Some(thread) = self.simulation.woken_from_outside() {
            let what = "an OS thread or another runtime has woken it";
            return Err(outside::failure(&thread.metadata, what));
        }
        let mut notes = virtual_clock::take_notes();
        if let Some(panic) = notes.lost_panic {
            return Err(panic);
        }
        // The thread may have gone on with a call that it began in an earlier turn.
        let resumed = outside::descriptor_of(step.waited_for);
        let resumed = resumed.and_then(|number| self.sockets.find(number));
        let id = step.thread.metadata.id;
        let earlier = resumed.into_iter().chain(self.before_yield.remove(&id));
        notes.sockets.splice(..0, earlier);
        if step.waits_for.is_none() && !step.thread.job().has_result() {
            let latest = notes.sockets.last().map(|&socket| (id, socket));
            self.before_yield.extend(latest);
        }
        self.sockets.deliver(&notes.sockets)?;
        if let Some(blocker) = step.waits_for {
            self.outside
                .check_wait(&step.thread, blocker, &notes.awaited, &self.sockets)?;
        }
        Ok(true)
    }
}

/// Calls [`run`] with each of `seeds`, and stops at the first that fails.
///
/// The variable `VT_SEED` replaces `seeds`: `17` replays one, and `0..100000` searches
/// further.
///
/// ```
/// use final_runtime as vt;
///
/// vt::test::sweep(0..20, || {
///     let total = vt::sync::Mutex::new(0);
///     vt::scope(|scope| {
///         scope.spawn(|| *total.lock().unwrap() += 1);
///         scope.spawn(|| *total.lock().unwrap() += 1);
///     });
///     assert_eq!(total.into_inner().unwrap(), 2);
/// });
/// ```
///
/// # Panics
/// As [`run`] does. Also if there are no seeds, or `VT_SEED` makes no sense.
#[track_caller]
pub fn sweep(seeds: Range<u64>, f: impl Fn() + Send + Sync + 'static) {
    let expected = "a seed, or a range of some, such as 0..1000";
    let (first, last) = match from_env("VT_SEED", expected, parse_seeds) {
        Ok(chosen) => chosen.or(ends(seeds)).expect("there are no seeds to sweep"),
        Err(error) => panic!("{error}"),
    };
    let f = Arc::new(f);
    for seed in first..=last {
        let f = Arc::clone(&f);
        run(seed, move || f());
    }
}

/// The first seed and the last.
fn ends(seeds: Range<u64>) -> Option<(u64, u64)> {
    (!seeds.is_empty()).then(|| (seeds.start, seeds.end - 1))
}

fn parse_seeds(text: &str) -> Option<(u64, u64)> {
    match text.split_once("..") {
        Some((start, end)) => ends(start.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().map(|seed| (seed, seed)),
    }
}
