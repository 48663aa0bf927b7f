//! Any thread that is ready can run on any carrier.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use final_runtime as vt;

use crate::harness::*;

#[test]
fn a_child_starts_on_another_carrier_while_its_parent_spins() {
    run_on(2, || {
        for _ in 0..20 {
            let (child, own) = (vt::spawn(carrier), carrier());
            while !child.is_finished() {
                std::hint::spin_loop();
            }
            assert_ne!(child.join().unwrap(), own);
        }
    });
}

#[test]
fn a_carrier_that_is_never_idle_still_takes_that_child() {
    run_on(2, || {
        let done = Flag::default();
        let stop = done.clone();
        let busy = spawn_elsewhere(move || {
            while !stop.is_raised() {
                vt::yield_now();
            }
        });
        spawn_elsewhere(|| ()).join().unwrap();
        done.raise();
        busy.join().unwrap();
    });
}

#[test]
fn a_thread_that_was_woken_runs_on_another_carrier_while_its_waker_spins() {
    run_on(2, || {
        for _ in 0..20 {
            let sleeper = vt::spawn(vt::park);
            wait_until(|| vt::metrics().parked_threads == 1);
            // A run of short turns makes the scheduler expect that this one is short too.
            (0..1000).for_each(|_| vt::yield_now());
            sleeper.thread().unpark();
            while !sleeper.is_finished() {
                std::hint::spin_loop();
            }
        }
    });
}

/// The workers all start on one carrier, among many idle threads. Each then works until it has
/// seen that some worker has run on every carrier.
#[test]
fn a_pool_of_workers_spreads_over_the_carriers_wherever_it_started() {
    ordinary_only!();
    ordinary_only!();
    run_on(2, || {
        let (release, seen) = (Flag::default(), vt::sync::Mutex::new(HashSet::new()));
        let held = release.clone();
        let (idle_sender, idle) = vt::sync::channel::unbounded::<()>();
        let (job_sender, jobs) = vt::sync::channel::unbounded::<()>();
        spawn_elsewhere(move || held.hold_carrier());
        vt::scope(|scope| {
            (0..1000).for_each(|_| drop(scope.spawn(|| idle.recv())));
            let work = || {
                jobs.recv().unwrap_err();
                while seen.lock().unwrap().len() < 2 {
                    vt::yield_now();
                    let mut seen = seen.lock().unwrap();
                    seen.insert(carrier());
                }
            };
            let workers: Vec<_> = (0..16).map(|_| scope.spawn(work)).collect();
            wait_until(|| vt::metrics().parked_threads == 1016);
            release.raise();
            drop(job_sender);
            workers
                .into_iter()
                .for_each(|worker| worker.join().unwrap());
            drop(idle_sender);
        });
    });
}

#[test]
fn a_yield_lets_every_thread_that_is_ready_run_first() {
    ordinary_only!();
    run_on(1, || {
        let woken: Vec<_> = (0..20).map(|_| vt::spawn(vt::park)).collect();
        wait_until(|| vt::metrics().parked_threads == 20);
        woken.iter().for_each(|thread| thread.thread().unpark());
        let new: Vec<_> = (0..5).map(|_| vt::spawn(|| ())).collect();
        vt::yield_now();
        let waiting = woken
            .iter()
            .chain(&new)
            .filter(|thread| !thread.is_finished());
        assert_eq!(waiting.count(), 0);
    });
}

/// The depth of a tree of 32,767 threads. Breadth first, half would be in progress at once.
const DEPTH: u32 = 14;

/// Counts the threads that have begun their work and not ended it.
#[derive(Default)]
struct Census {
    now: AtomicUsize,
    peak: AtomicUsize,
    /// Each thread calls it as it begins.
    on_begin: Option<extern "C" fn()>,
}

impl Census {
    fn count(&self, work: impl FnOnce()) {
        self.on_begin.inspect(|on_begin| on_begin());
        self.peak
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
        work();
        self.now.fetch_sub(1, SeqCst);
    }
}

fn processor_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a local.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A carrier runs a tree as chains of joins, each with at most one thread for every level. It starts
/// another chain only after each has had a time slice, so `n` chains take `n * n / 2` slices. That
/// makes dozens of threads in an optimised build, and more in a slow one. A test below checks
/// the dozens.
fn assert_few_in_progress(tree: fn(u32, &Arc<Census>)) {
    const SLICE: Duration = Duration::from_micros(200);
    let check = move |carriers: usize| {
        let (census, before) = (Arc::<Census>::default(), processor_time());
        let shared = census.clone();
        run_on(carriers, move || tree(DEPTH, &shared));
        let slices = (processor_time() - before).div_duration_f64(SLICE);
        let chains = carriers + (2.0 * slices * carriers as f64).sqrt() as usize;
        let (peak, most) = (census.peak.load(SeqCst), chains * (DEPTH as usize + 1));
        assert!(peak <= most, "{peak} threads in {slices:.0} slices");
    };
    in_process(&[], move || (1..=2).for_each(check)).succeeded();
}

fn tree_of_joins(depth: u32, census: &Arc<Census>) {
    let half = |_| {
        let census = census.clone();
        vt::spawn(move || tree_of_joins(depth - 1, &census))
    };
    census.count(|| drop(join_all((0..depth.min(1) * 2).map(half))));
}

fn tree_of_scopes(depth: u32, census: &Arc<Census>) {
    census.count(|| {
        vt::scope(|scope| {
            for _ in 0..depth.min(1) * 2 {
                scope.spawn(|| tree_of_scopes(depth - 1, census));
            }
        });
    });
}

#[test]
fn a_tree_of_joins_keeps_few_threads_started() {
    ordinary_only!();
    assert_few_in_progress(tree_of_joins);
}

#[test]
fn a_tree_of_scopes_keeps_few_threads_started() {
    ordinary_only!();
    assert_few_in_progress(tree_of_scopes);
}

/// The process has a clock that only the tree's threads move, each by about the time that it takes
/// in an optimised build. So a tree lasts for about 16 slices in any build, on any machine.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_tree_of_threads_that_take_100_nanoseconds_each_has_only_dozens_started() {
    ordinary_only!();
    let build = || crate::c_library::library::Built::from_c("stepped_clock.c", &[]);
    let function = |name: &std::ffi::CStr| {
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        // SAFETY: it is null, or a function of this type in a library that is never unloaded.
        unsafe { std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn()>>(address) }
    };
    // Only the parent builds it. The loader would split a whole path at its spaces.
    let clock = function(c"step_clock").is_none().then(build);
    let path = clock.as_ref().map_or("/", |it| it.path());
    let (folder, file) = path.rsplit_once('/').unwrap();
    let inherited = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = format!("{folder}:{inherited}");
    let variables = [("LD_PRELOAD", file), ("LD_LIBRARY_PATH", &folders)];
    in_process(&variables, move || {
        let release = function(c"release_clock").expect("the clock is loaded");
        for tree in [tree_of_joins, tree_of_scopes] {
            let census = Arc::new(Census {
                on_begin: function(c"step_clock"),
                ..Census::default()
            });
            let peak = run_on(1, move || {
                tree(DEPTH, &census);
                release();
                census.peak.load(SeqCst)
            });
            assert!(peak < 100, "{peak} threads were in progress at once");
        }
    })
    .succeeded();
}
