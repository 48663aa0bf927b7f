//! The two loops in which a thread waits to be notified.

use super::{Ticket, WaitQueue};
use crate::shim::{Lock, LockGuard};
use crate::thread::{GaveUp, Wait};

/// Waits until `is_over`, and returns with the state locked. Whoever may have made it so
/// notifies the whole of `line`, and each waiter looks for itself.
#[inline]
pub(crate) fn wait_until<'a, S>(
    lock: &'a Lock<S>,
    line: impl Fn(&mut S) -> &mut WaitQueue,
    is_over: impl Fn(&S) -> bool,
    wait: &Wait,
) -> Result<LockGuard<'a, S>, GaveUp> {
    let mut state = lock.lock();
    while !is_over(&state) {
        wait.check()?;
        let ticket = line(&mut state).join();
        drop(state);
        wait.park();
        state = lock.lock();
        line(&mut state).leave(ticket);
    }
    Ok(state)
}

/// Waits until a notification has taken `ticket` out of `line`, which is `lock`'s guard.
/// A waiter that gives up takes itself out, and so uses up no notification.
#[inline(always)]
pub(crate) fn wait_until_notified<'a>(
    lock: &'a Lock<WaitQueue>,
    mut line: LockGuard<'a, WaitQueue>,
    ticket: Ticket,
    wait: &Wait,
) -> Result<(), GaveUp> {
    while line.contains(ticket) {
        if let Err(gave_up) = wait.check() {
            line.leave(ticket);
            return Err(gave_up);
        }
        drop(line);
        wait.park();
        line = lock.lock();
    }
    Ok(())
}
