//! The public ways for a thread to pause.

use std::time::Duration;

use super::std_permit::{park_in_std, take_moved_permit, take_other_permit};
use super::{Wait, WaitError, cancellable_variant};
use crate::rt::scheduler::{self, Suspend};
use crate::rt::task::{BlockerKind, Cancelled, current};

/// Waits for the calling thread's permit, and consumes it, like
/// [`std::thread::park`]. [`Thread::unpark`](crate::Thread::unpark) gives it.
///
/// Nothing else in this crate gives or takes that permit. It is also std's, so
/// [`std::thread::Thread::unpark`] gives it, and std's channels may give or take it. That does not
/// hold for a compact thread, for an ordinary one without the `intercept` feature, inside
/// `on_carrier`, or in the destructor of a thread-local.
///
/// ```
/// use final_runtime as vt;
///
/// let main = vt::current();
/// vt::spawn(move || main.unpark());
/// vt::park();
/// ```
#[inline]
pub fn park() {
    park_for(None);
}

/// Like [`park`], but returns after `timeout` at the latest.
///
/// ```
/// final_runtime::park_timeout(std::time::Duration::from_millis(1));
/// ```
pub fn park_timeout(timeout: Duration) {
    park_for(Some(timeout));
}

/// [`park`], as a cancellation point. Only this crate's `unpark` ends it.
///
/// ```
/// use final_runtime as vt;
///
/// assert!(vt::timeout(std::time::Duration::ZERO, vt::park_cancellable).is_err());
/// ```
///
/// # Errors
/// If the caller is cancelled, or its deadline passes.
pub fn park_cancellable() -> Result<(), Cancelled> {
    cancellable_variant(BlockerKind::Park, take_permit).inspect(|()| take_other_permit())
}

#[inline]
fn park_for(timeout: Option<Duration>) {
    scheduler::spend_budget();
    if !park_in_std(timeout) {
        // As in std, the caller is not told of a timeout.
        let _ = take_permit(&Wait::on(BlockerKind::Park).at_most(timeout));
    }
}

#[inline]
fn take_permit(wait: &Wait) -> Result<(), WaitError> {
    let me = current();
    if take_moved_permit() {
        // Unparks do not add up.
        me.user_permit().try_take();
        return Ok(());
    }
    me.user_permit().take(wait)
}

/// Pauses the calling thread for `duration` or more, like [`std::thread::sleep`].
/// A virtual thread gives up its carrier meanwhile.
///
/// On macOS it can last up to a millisecond longer.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
///
/// let nap = || vt::sleep(Duration::from_millis(10));
/// let sleepers: Vec<_> = (0..1000).map(|_| vt::spawn(nap)).collect();
/// sleepers.into_iter().for_each(|sleeper| sleeper.join().unwrap());
/// ```
#[inline]
pub fn sleep(duration: Duration) {
    if duration.is_zero() {
        return yield_now();
    }
    Wait::on(BlockerKind::Sleep)
        .at_most(Some(duration))
        .sleep_until_error();
}

/// Lets the other threads that are ready on this carrier run first, like
/// [`std::thread::yield_now`].
///
/// ```
/// final_runtime::spawn(final_runtime::yield_now).join().unwrap();
/// ```
#[inline]
pub fn yield_now() {
    if !scheduler::suspend(Suspend::Yield) {
        std::thread::yield_now();
    }
}
