//! Which carrier a thread is on, and whether it holds that carrier.

use std::sync::LazyLock;

use vt::diagnostics::{ThreadInfo, ThreadKind, ThreadState};

use super::{Flag, MOMENT, wait_until};
use crate::kind::{SpawnOfKind, vt};

/// Tells the calling OS thread from every other that is alive.
pub(crate) fn carrier() -> u64 {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no argument.
    return unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    #[cfg(not(target_os = "linux"))]
    // SAFETY: the call takes no argument.
    return unsafe { libc::pthread_self() } as u64;
}

/// Whether this process's threads are bound, and so have no carriers.
pub(crate) fn is_bound() -> bool {
    static IS_BOUND: LazyLock<bool> = LazyLock::new(|| {
        let kind = vt::Runtime::builder()
            .parallelism(1)
            .build()
            .unwrap()
            .metrics()
            .thread_kind;
        kind != ThreadKind::Ordinary
    });
    *IS_BOUND
}

/// Ends a test that is about carriers, if there are none. Another test checks that threads are
/// bound only where they should be.
macro_rules! ordinary_only {
    () => {
        if $crate::harness::is_bound() {
            return;
        }
    };
}
pub(crate) use ordinary_only;

/// Starts `f` on another carrier than the caller's.
pub(crate) fn spawn_elsewhere<T: Send + 'static>(
    f: impl FnOnce() -> T + Send + 'static,
) -> vt::JoinHandle<T> {
    let started = Flag::default();
    let signal = started.clone();
    let thread = vt::spawn(move || {
        signal.raise();
        f()
    });
    started.hold_carrier();
    thread
}

/// Returns once the watchdog has found a new thread holding a carrier, which it does until
/// `release` is raised.
pub(crate) fn stick_a_carrier(runtime: &vt::Runtime, release: &Flag) -> vt::JoinHandle<()> {
    let release = release.clone();
    let holder = runtime.spawn(move || release.hold_carrier());
    // A carrier's `is_stuck` may be left over from the thread before.
    let is_found = |thread: &ThreadInfo| {
        thread.id == holder.thread().id() && thread.state == ThreadState::Pinned
    };
    wait_until(|| runtime.dump().threads.iter().any(is_found));
    holder
}

/// Shows that the caller runs on its carrier while a neighbour is inside `call`, which
/// only `release` can end. The result of `release` is kept until `call` has returned.
#[track_caller]
pub(crate) fn parks<T, U>(call: impl FnOnce() -> T + Send, release: impl FnOnce() -> U) {
    let (home, called, returned) = (carrier(), Flag::default(), Flag::default());
    let released = vt::scope(|scope| {
        scope.spawn_of_kind(|| {
            // The first call of `is_bound` starts a runtime, which parks the caller.
            assert!(is_bound() || carrier() == home);
            called.raise();
            let _result = call();
            returned.raise();
        });
        // Joining would start it here, but would also wait for it.
        called.wait();
        // A call that only yields, or makes a short trip to the pool, gets time to return.
        vt::yield_now();
        vt::sleep(MOMENT);
        (!returned.is_raised()).then(release)
    });
    assert!(released.is_some(), "the call did not wait");
}
