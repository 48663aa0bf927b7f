//! What the process holds between rounds, which must not grow.

use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{fmt, ptr};

use final_runtime as vt;
use vt::io::Ready;

use crate::panics::{OnDrop, unwind};

/// In a shorter run, the allocator is still finding its level.
const LONG_RUN: Duration = Duration::from_secs(120);

/// How much a later quarter of a long run may take above an earlier one, in bytes.
const MEMORY_TOLERANCE: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Held {
    pub(crate) descriptors: usize,
    /// Without the default runtime's compensators, which linger by design.
    os_threads: usize,
    virtual_threads: usize,
    locals: usize,
}

impl Held {
    pub(crate) fn now() -> Self {
        let metrics = vt::metrics();
        let os_threads = num_threads::num_threads().expect("the OS counts threads");
        Self {
            descriptors: std::fs::read_dir("/dev/fd").unwrap().count(),
            os_threads: os_threads.get().saturating_sub(metrics.compensators),
            virtual_threads: metrics.live_threads,
            locals: metrics.local_values,
        }
    }
}

pub(crate) struct Baseline(Held);

impl Baseline {
    /// First has the library start what it keeps for good: the default runtime, the helper
    /// for parking during a panic, and the standby poller.
    pub(crate) fn take() -> Self {
        let parks_while_unwinding = vt::spawn(|| {
            let _parks = OnDrop(vt::yield_now);
            unwind()
        });
        parks_while_unwinding.join().unwrap_err();
        let (empty, writer) = vt::io::pipe().unwrap();
        let readiness = empty.poll_readable(&mut Context::from_waker(Waker::noop()));
        assert!(readiness.is_pending());
        drop((empty, writer));

        // A carrier that was slow just now may have been given a spare.
        while vt::metrics().carriers.iter().any(|it| it.is_spare) {
            vt::sleep(Duration::from_millis(1));
        }
        let mut held = Held::now();
        // The director's.
        held.os_threads += 1;
        Self(held)
    }

    /// Threads take a moment to exit.
    pub(crate) fn wait_for_return(&self, patience: Duration) {
        let is_back = |now: Held| {
            now.descriptors <= self.0.descriptors
                && now.os_threads <= self.0.os_threads
                && (now.virtual_threads, now.locals) == (0, 0)
        };
        let began = Instant::now();
        while let Some(now) = Some(Held::now()).filter(|&now| !is_back(now)) {
            let at_start = self.0;
            assert!(began.elapsed() < patience, "{at_start:?} became {now:?}");
            vt::sleep(Duration::from_millis(1));
        }
        // SAFETY: a null pointer asks for no status.
        let child = unsafe { libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG) };
        assert_eq!(child, -1, "a child process was left behind");
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Held {
            descriptors,
            os_threads,
            ..
        } = self.0;
        write!(f, "{descriptors} descriptors, {os_threads} OS threads")
    }
}

/// The resident memory after each round.
#[derive(Default)]
pub(crate) struct MemoryLog(Vec<Bytes>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bytes(usize);

impl MemoryLog {
    pub(crate) fn sample(&mut self) -> Bytes {
        let resident = Bytes(memory_stats::memory_stats().unwrap().physical_mem);
        self.0.push(resident);
        resident
    }

    /// Compares the last quarter of a long run with the second. The first is its warm-up.
    pub(crate) fn assert_flat(mut self, duration: Duration) {
        let quarter = self.0.len() / 4;
        if duration < LONG_RUN || quarter == 0 {
            return;
        }
        let [first, second, third, last] = [0, 1, 2, 3].map(|index| {
            let samples = &mut self.0[index * quarter..][..quarter];
            *samples.select_nth_unstable(quarter / 2).1
        });
        println!("median resident memory by quarter: {first}, {second}, {third}, {last}");
        assert!(last.0 <= second.0 + MEMORY_TOLERANCE, "memory grows");
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} MiB", self.0 as f64 / f64::from(1 << 20))
    }
}
