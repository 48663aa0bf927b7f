//! The descriptors, threads and children that a round must leave as it found them.

use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{fmt, ptr};

use final_runtime as vt;
use vt::diagnostics::{Metrics, ThreadKind};
use vt::io::Ready;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Held {
    /// A spare carrier has none of its own, so no allowance is made for one.
    pub(crate) descriptors: usize,
    /// This leaves out the default runtime's compensators and spares, which linger by design.
    os_threads: usize,
    spares: usize,
    virtual_threads: usize,
    locals: usize,
}

pub(crate) fn count_spares(metrics: &Metrics) -> usize {
    metrics.carriers.iter().filter(|it| it.is_spare).count()
}

impl Held {
    pub(crate) fn now() -> Self {
        // The OS is asked first, so that a spare which exits meanwhile cannot hide another thread.
        let os_threads = num_threads::num_threads().expect("the OS counts threads");
        let metrics = vt::metrics();
        let spares = count_spares(&metrics);
        Self {
            descriptors: std::fs::read_dir("/dev/fd").unwrap().count(),
            os_threads: (os_threads.get()).saturating_sub(metrics.compensators + spares),
            spares,
            virtual_threads: metrics.live_threads,
            locals: metrics.local_values,
        }
    }
}

fn dump_a_pinned_thread() {
    let (release, released) = vt::sync::mpsc::channel::<()>();
    let pinned = vt::spawn(move || vt::pin(|| released.recv()));
    while vt::dump()
        .threads
        .iter()
        .all(|thread| thread.backtrace.is_none())
    {
        vt::sleep(Duration::from_millis(1));
    }
    drop(release);
    pinned.join().unwrap().unwrap_err();
}

pub(crate) struct Baseline(Held);

impl Baseline {
    /// First has the library start what it keeps for good: the default runtime, the standby
    /// poller, the waker of futexes, and the socket for the backtraces of pinned threads.
    /// No bound thread has run yet, so no OS thread is exiting.
    pub(crate) fn take() -> Self {
        let (empty, writer) = vt::io::pipe().unwrap();
        let readiness = empty.poll_readable(&mut Context::from_waker(Waker::noop()));
        assert!(readiness.is_pending());
        drop((empty, writer));
        if vt::metrics().thread_kind == ThreadKind::Ordinary {
            let wait_on_a_futex = || std::thread::park_timeout(Duration::from_micros(1));
            vt::spawn(wait_on_a_futex).join().unwrap();
            dump_a_pinned_thread();
        }

        // A carrier counts as a spare until it has begun to serve its queue.
        while count_spares(&vt::metrics()) > 0 {
            vt::sleep(Duration::from_millis(1));
        }
        let mut held = Held::now();
        // The director's.
        held.os_threads += 1;
        Self(held)
    }

    /// A spare exits after ten seconds without work, which is too long to wait after every round.
    pub(crate) fn wait_for_spares_to_exit(&self, patience: Duration) {
        self.wait_until_back(patience, 0);
    }

    /// Threads take a moment to exit.
    fn wait_until_back(&self, patience: Duration, most_spares: usize) {
        let is_back = |now: Held| {
            now.descriptors <= self.0.descriptors
                && now.os_threads <= self.0.os_threads
                && now.spares <= most_spares
                && (now.virtual_threads, now.locals) == (0, 0)
        };
        let began = Instant::now();
        while let Some(now) = Some(Held::now()).filter(|&now| !is_back(now)) {
            let at_start = self.0;
            assert!(began.elapsed() < patience, "{at_start:?} became {now:?}");
            vt::sleep(Duration::from_millis(1));
        }
    }

    /// Waits until nothing of a round is left but spare carriers of the default runtime.
    pub(crate) fn wait_for_return(&self, patience: Duration) {
        self.wait_until_back(patience, usize::MAX);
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
