//! [`assert_no_pinning`].

use std::sync::mpsc;

use crate::diagnostics::{Cause, PinnedEvent, TracePinned};
use crate::rt::scheduler::PinnedWait;
use crate::runtime::Runtime;

/// Runs `f` as a virtual thread on a new runtime, and fails if it, or any thread that it
/// spawns, waits while it holds its carrier.
///
/// | what a thread does | when that fails |
/// |---|---|
/// | While it is pinned, it sleeps, waits for a Rust lock or channel, or makes any wait of this crate. | always |
/// | It blocks in another system call. | when the watchdog sees it, which takes about 2 ms |
/// | It waits for a C lock or a file. | after 20 ms, or when shorter waits add up |
/// | It computes. | after 20 ms |
///
/// Without the feature `intercept`, std's sleeps belong to the second row and its locks to the third.
///
/// A wait that never ends is a failure too, and not a hang. Time in which the OS runs other
/// programs does not count, and neither does [waiting for memory](Cause::Memory), which any line
/// can do on a cold or busy machine. Bound threads have no carrier to hold, so they always pass.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
///
/// vt::test::assert_no_pinning(|| vt::sleep(Duration::from_millis(100)));
/// ```
///
/// ```should_panic
/// # use std::time::Duration;
/// # assert_eq!(final_runtime::metrics().thread_kind, final_runtime::diagnostics::ThreadKind::Ordinary);
/// use final_runtime as vt;
///
/// vt::test::assert_no_pinning(|| vt::pin(|| vt::sleep(Duration::from_millis(1))));
/// ```
///
/// # Panics
/// With the event and its backtrace, or with `f`'s panic.
#[track_caller]
pub fn assert_no_pinning<F, T>(f: F) -> T
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    /// Says that `f` is over, however it ends.
    struct Ended(mpsc::Sender<Option<PinnedEvent>>);
    impl Drop for Ended {
        fn drop(&mut self) {
            let _ = self.0.send(None);
        }
    }

    let (pinned, news) = mpsc::channel();
    let ended = Ended(pinned.clone());
    let mut settings =
        Runtime::builder().on_pinned(move |event| drop(pinned.send(Some(event.clone()))));
    settings = settings.trace_pinned(TracePinned::Full);
    let runtime = settings
        .build()
        .unwrap_or_else(|error| panic!("no runtime: {error}"));
    let first_wait = &runtime.handle().scheduler.first_pinned_wait;
    first_wait.look_for();
    let thread = runtime.spawn(move || {
        let _ended = ended;
        f()
    });

    let (mut has_ended, mut excused) = (false, 0);
    // A stall is counted when it is found, and reported when it ends.
    while !has_ended || excused < runtime.metrics().pinned_events {
        match news.recv().expect("the runtime holds a sender") {
            None => has_ended = true,
            Some(event) if event.cause == Cause::Memory => excused += 1,
            // The waiting thread's own note may have the line that the event lacks.
            Some(event) if event.backtrace.is_none() && first_wait.get().is_some() => break,
            Some(event) => panic!("{event}"),
        }
    }
    if let Some(wait) = first_wait.get() {
        panic!("{}", describe(wait));
    }
    thread
        .join()
        .unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}

fn describe(wait: &PinnedWait) -> String {
    let (waiting_for, backtrace) = (wait.kind.name(), wait.backtrace());
    let cause = if wait.holds_c_lock {
        Cause::HoldingCLock { waiting_for }
    } else {
        Cause::ParkedWhilePinned { waiting_for }
    };
    let line = backtrace.first_own_line();
    format!(
        "virtual thread #{} (spawned at {}) pinned its carrier\n  cause: {cause}\n{}  help: {}\n  \
         backtrace:\n{backtrace}",
        wait.thread.as_u64(),
        wait.spawned_at,
        line.map_or_else(String::new, |place| format!("  line: {place}\n")),
        cause.cure(),
    )
}
