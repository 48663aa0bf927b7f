//! Running a test on a runtime of its own, under a deadline.

use std::panic;
use std::sync::{Once, mpsc};
use std::time::Duration;

use final_runtime as vt;
use vt::diagnostics::TracePinned;

use crate::kind::{FIRST_KIND, SpawnOfKind, lead};

pub(crate) const MOMENT: Duration = Duration::from_millis(5);
/// Longer than any test may take.
pub(crate) const AGES: Duration = Duration::from_secs(3600);
const DEADLINE: Duration = Duration::from_secs(if cfg!(qemu) { 1800 } else { 240 });

/// The code that starts a thread is compiled again for each type of closure. With one type for all
/// tests, the optimised build is minutes shorter.
type Test<T> = Box<dyn FnOnce() -> T + Send>;

/// Runs `test` on a plain OS thread, and fails if it hangs.
pub(crate) fn with_deadline<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    fail_if_it_hangs(Box::new(test))
}

#[inline(never)]
fn fail_if_it_hangs<T: Send + 'static>(test: Test<T>) -> T {
    // macOS starts a process with room for 256 descriptors, which one test can fill.
    static ROOM: Once = Once::new();
    ROOM.call_once(|| drop(rlimit::increase_nofile_limit(8192)));
    let (alive, ended) = mpsc::channel::<()>();
    let first_kind = FIRST_KIND.get();
    let thread = std::thread::spawn(move || {
        let _alive = alive;
        FIRST_KIND.set(first_kind);
        test()
    });
    let hung = ended.recv_timeout(DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout);
    assert!(!hung, "the test hangs");
    thread
        .join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Settings for exactly this many carriers, with no spares.
pub(crate) fn carriers(count: usize) -> vt::RuntimeBuilder {
    vt::Runtime::builder()
        .parallelism(count)
        .max_carriers(count)
}

/// As [`carriers`], for a test that sticks one on purpose, and needs no warning of it.
pub(crate) fn quiet(count: usize) -> vt::RuntimeBuilder {
    carriers(count).trace_pinned(TracePinned::Off)
}

/// Runs `test` as a virtual thread on a new runtime.
pub(crate) fn run_with<T: Send + 'static>(
    settings: vt::RuntimeBuilder,
    test: impl FnOnce() -> T + Send + 'static,
) -> T {
    on_new_runtime(settings, Box::new(test))
}

#[inline(never)]
fn on_new_runtime<T: Send + 'static>(settings: vt::RuntimeBuilder, test: Test<T>) -> T {
    with_deadline(|| lead(&settings.build().unwrap(), test))
}

pub(crate) fn run_on<T: Send + 'static>(
    count: usize,
    test: impl FnOnce() -> T + Send + 'static,
) -> T {
    run_with(carriers(count), test)
}

/// Runs `test` on one carrier, on several, and on a plain OS thread.
pub(crate) fn everywhere(test: fn()) {
    run_on(1, test);
    run_on(3, test);
    with_deadline(test);
}

/// Runs `work` on eight virtual threads and two OS threads.
pub(crate) fn on_both_kinds(work: impl Fn() + Sync) {
    std::thread::scope(|os| {
        (0..2).for_each(|_| drop(os.spawn(&work)));
        vt::scope(|scope| (0..8).for_each(|_| drop(scope.spawn_of_kind(&work))));
    });
}
