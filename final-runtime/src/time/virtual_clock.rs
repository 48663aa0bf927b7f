//! The clock that [`Instant`] reads under [`test::run`](crate::test::run).
//!
//! Each run has one, which its carrier and each of its threads install for themselves. So
//! tests that run side by side do not share a clock.

use std::cell::Cell;
use std::ptr;
use std::time::Duration;

use super::Instant;
use crate::util::shim::Lock;

thread_local!(static INSTALLED: Cell<*const VirtualClock> = const { Cell::new(ptr::null()) });

/// The time of one run, and the random numbers that its threads draw.
pub(crate) struct VirtualClock {
    now: Lock<Instant>,
    random: Lock<fastrand::Rng>,
    on_deadlock: Box<dyn Fn() + Send + Sync>,
}

impl VirtualClock {
    pub(crate) fn new(seed: u64, on_deadlock: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            now: Lock::new(Instant(std::time::Instant::now())),
            random: Lock::new(fastrand::Rng::with_seed(seed)),
            on_deadlock: Box::new(on_deadlock),
        }
    }

    /// Makes this the calling thread's clock.
    ///
    /// # Safety
    /// The clock lives until the thread has ended or has called [`uninstall`].
    pub(crate) unsafe fn install(&self) {
        INSTALLED.set(self);
    }
}

pub(crate) fn uninstall() {
    INSTALLED.set(ptr::null());
}

#[inline]
fn with_installed<R>(f: impl FnOnce(&VirtualClock) -> R) -> Option<R> {
    // SAFETY: the caller of `install` keeps the clock alive.
    unsafe { INSTALLED.get().as_ref() }.map(f)
}

#[inline]
pub(crate) fn is_on() -> bool {
    !INSTALLED.get().is_null()
}

#[inline]
pub(super) fn now() -> Option<Instant> {
    #[cold]
    fn read(clock: &VirtualClock) -> Instant {
        *clock.now.lock()
    }
    with_installed(read)
}

/// The run's next random number, or `None` if the caller is not in a run.
#[inline]
pub(crate) fn random_below(bound: usize) -> Option<usize> {
    with_installed(|clock| clock.random.lock().usize(..bound))
}

pub(crate) fn jump_to(then: Instant) {
    with_installed(|clock| {
        let mut now = clock.now.lock();
        *now = then.max(*now);
    });
}

/// Stands for blocking the only carrier. No other thread can run meanwhile, so only the
/// timeout can end the wait.
#[cold]
pub(crate) fn block_carrier(timeout: Option<Duration>) {
    match timeout {
        Some(timeout) => jump_to(Instant::now() + timeout),
        None => deadlock(),
    }
}

/// Reports that nothing can ever run again. It does not unwind, because the run's threads may
/// borrow from each other's stacks.
pub(crate) fn deadlock() -> ! {
    with_installed(|clock| (clock.on_deadlock)());
    let never_unparked = crate::util::shim::Parker::default();
    loop {
        never_unparked.park(None);
    }
}
