//! The descriptors, threads and children that a round must leave as it found them.

use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{fmt, ptr};

use final_runtime as vt;
use vt::io::Ready;

use crate::panics::{OnDrop, unwind};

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
