//! Makes one permit of two: that of this crate's `park`, and that of std's.
//!
//! | thread | a vt `unpark` ends std's `park` | std's `unpark` ends a vt `park` |
//! |---|---|---|
//! | OS or bound | it gives both permits | it waits in std's |
//! | ordinary, without `intercept` | it gives both permits | no, since std's `unpark` is not seen |
//! | ordinary | the thread moves its permit to std's, in the futex call of std's `park` | it waits in std's, if std may have a handle to it |
//!
//! Only the thread itself moves a permit, so that needs no protocol of its own. Other futex calls
//! can look like that of std's `park`. So the thread remembers a move, for a later park of this crate
//! that cannot wait in std's.

use std::time::Duration;

use super::Wait;
use crate::rt::task::{self, BlockerKind, current};
use crate::time::virtual_clock;

/// Under `test::run`, a bound thread must hand the carrier back when it parks.
#[inline]
fn has_os_thread() -> bool {
    !task::is_virtual() || task::is_bound() && !virtual_clock::is_on()
}

/// Parks the caller in std, if that is where both kinds of `unpark` reach it. Returns whether it has.
#[inline]
pub(super) fn park_in_std(timeout: Option<Duration>) -> bool {
    if has_os_thread() {
        let me = current();
        // One of std's channels may have taken std's permit, and left this one.
        let is_given = me.user_permit().try_take();
        let timeout = if is_given {
            Some(Duration::ZERO)
        } else {
            timeout
        };
        // A wake-up that an earlier wait has left makes `hold_os_thread` skip its call.
        let (wait, mut has_parked) = (Wait::on(BlockerKind::Park), false);
        while !has_parked {
            wait.hold_os_thread(|| {
                std_park(timeout);
                has_parked = true;
            });
        }
        me.user_permit().try_take();
        return true;
    }
    #[cfg(intercept)]
    return ordinary::park_in_std(timeout);
    #[cfg(not(intercept))]
    false
}

/// Follows the taking of this crate's permit, for which an OS thread was given std's too.
pub(super) fn take_other_permit() {
    if has_os_thread() {
        std_park(Some(Duration::ZERO));
    }
}

/// Whether the caller has moved this crate's permit to std's since its last park in this crate. It
/// answers `true` once. std may have used that permit meanwhile, and a park then ends for no reason.
#[inline]
pub(super) fn take_moved_permit() -> bool {
    #[cfg(intercept)]
    return ordinary::HAS_MOVED.take();
    #[cfg(not(intercept))]
    false
}

fn std_park(timeout: Option<Duration>) {
    timeout.map_or_else(std::thread::park, std::thread::park_timeout);
}

#[cfg(intercept)]
pub(crate) use ordinary::{needs_runtime_as_park, pause_as_park, unless_unparked};

#[cfg(intercept)]
mod ordinary {
    use std::cell::Cell;
    use std::time::Duration;

    use super::std_park;
    use crate::rt::park::{Wait, WaitError};
    use crate::rt::task::{self, BlockerKind, Kind, TaskRef, WaitPolicy};
    use crate::rt::{scheduler, tls};
    use crate::time::virtual_clock;
    use crate::util::critical;

    /// The value that std's `park` waits with. If another futex has it, as std's `RwLock` can, an
    /// `unpark` wakes its waiter for no reason, which a futex allows.
    const PARKED: u32 = u32::MAX;

    thread_local! {
        /// Whether the caller is in this crate's `park`, which diagnostics then show.
        static IS_OWN_PARK: Cell<bool> = const { Cell::new(false) };
        pub(super) static HAS_MOVED: Cell<bool> = const { Cell::new(false) };
    }

    /// std's handle to a thread may be gone once the closure has returned. The child of a `fork` has no
    /// scheduler, and waits in the kernel.
    fn can_move_permit(me: &TaskRef) -> bool {
        me.kind == Kind::Ordinary
            && !task::is_bound()
            && !critical::is_inside()
            && !tls::is_on_carrier()
            && scheduler::with_current(|_| ()).is_some()
            && !me.job().has_result()
    }

    /// Whether a futex wait with `value` may be std's `park` on an ordinary thread.
    #[inline]
    fn may_be_std_park(value: u32) -> bool {
        value == PARKED && task::with_current(can_move_permit) == Some(true)
    }

    /// Whether a futex wait is made in the runtime even if the thread is pinned, so that this crate's
    /// `unpark` reaches it. Under `test::run` no other thread runs meanwhile. So there it waits in the
    /// kernel, for an OS thread, unless it has the permit already.
    #[inline]
    pub(crate) fn needs_runtime_as_park(value: u32) -> bool {
        may_be_std_park(value)
            && (!virtual_clock::is_on() || task::current().user_permit().is_given())
    }

    #[inline]
    pub(super) fn park_in_std(timeout: Option<Duration>) -> bool {
        // std registers a destructor when it makes a thread's handle.
        let is_in_std =
            tls::may_have_destructors() && task::with_current(can_move_permit) == Some(true);
        if is_in_std {
            let me = task::current();
            if me.user_permit().try_take() {
                std::thread::current().unpark();
            }
            IS_OWN_PARK.set(true);
            std_park(timeout);
            IS_OWN_PARK.set(false);
            HAS_MOVED.set(false);
        }
        is_in_std
    }

    /// A wait on a futex, which an `unpark` of `thread` ends as a timeout would.
    pub(crate) struct FutexWait {
        wait: Wait,
        thread: Option<task::Thread>,
    }

    impl FutexWait {
        fn is_unparked(&self) -> bool {
            (self.thread.as_ref()).is_some_and(|me| me.user_permit().is_given())
        }
    }

    impl WaitPolicy for FutexWait {
        type Error = WaitError;

        #[inline]
        fn check(&self) -> Result<(), WaitError> {
            if self.is_unparked() {
                return Err(WaitError::TimedOut);
            }
            self.wait.check()
        }

        #[inline]
        fn park(&self) {
            if !self.is_unparked() {
                self.wait.park();
            }
        }
    }

    /// Calls `wait_for_change`, which waits while a futex has `value`. Gives `None` if the caller has
    /// been unparked, and std's permit has been given.
    #[inline]
    pub(crate) fn unless_unparked<R>(
        value: u32,
        mut wait: Wait,
        wait_for_change: impl FnOnce(&FutexWait) -> R,
    ) -> Option<R> {
        let is_park = may_be_std_park(value);
        if is_park && IS_OWN_PARK.get() {
            wait.blocker = BlockerKind::Park.into();
        }
        let thread = is_park.then(task::current);
        let wait = FutexWait { wait, thread };
        let outcome = wait_for_change(&wait);
        if wait.thread.is_some_and(|me| me.user_permit().try_take()) {
            std::thread::current().unpark();
            HAS_MOVED.set(true);
            return None;
        }
        Some(outcome)
    }

    /// Stands in for std's `park` where its wait would have to be made in the kernel, which this crate's
    /// `unpark` does not reach. It parks for a moment.
    #[cold]
    pub(crate) fn pause_as_park() {
        const MOMENT: Duration = Duration::from_millis(1);
        let wait = Wait::on(BlockerKind::Park).at_most(Some(MOMENT));
        unless_unparked(PARKED, wait, FutexWait::park);
    }
}
