//! [`assert_no_pinning`].

use std::sync::mpsc;

use crate::diagnostics::{Cause, PinnedEvent, TracePinned};
use crate::runtime::Runtime;

/// Runs `f` as a virtual thread on a new runtime, and fails if it, or any thread that it
/// spawns, holds a carrier past the watchdog's threshold of 20 ms meanwhile.
///
/// It fails as soon as that is reported, so a deadlock on a std lock is a failure and not
/// a hang. Time in which the OS runs other programs does not count, and neither does
/// [waiting for memory](Cause::Memory), which any line can do on a cold or busy machine.
/// Bound threads have no carrier to hold, so they always pass.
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
/// final_runtime::test::assert_no_pinning(|| std::thread::sleep(Duration::from_secs(60)));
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
            Some(event) => panic!("{event}"),
        }
    }
    thread
        .join()
        .unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
