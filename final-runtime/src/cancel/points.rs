//! Where a cancellation is delivered: in place of a wait, or when the budget runs out.

use std::cell::Cell;
use std::time::Duration;

use super::{Cancelled, status};
use crate::scheduler::{self, Quantum};
use crate::thread::{self, Blocker, BlockerKind, GaveUp, Wait};

/// An OS thread has no budget. Once cancelled, it gets this many calls that need not wait.
const OS_THREAD_GRACE: u32 = 128;

/// Fails if the caller has been cancelled or its deadline has passed. It also yields
/// now and then, so it is the call to put in a long computation.
///
/// ```
/// use final_runtime as vt;
///
/// let search = vt::spawn(|| (0u64..).try_for_each(|_| vt::checkpoint()));
/// search.thread().cancel();
/// assert_eq!(search.join().unwrap(), Err(vt::Cancelled::Requested));
/// ```
///
/// # Errors
/// The cause. A cancellation comes before a deadline, if both apply.
pub fn checkpoint() -> Result<(), Cancelled> {
    scheduler::spend_budget();
    status()
}

/// [`sleep`](crate::sleep), as a cancellation point.
///
/// ```
/// use final_runtime as vt;
///
/// let sleeper = vt::spawn(|| vt::try_sleep(std::time::Duration::from_secs(3600)));
/// sleeper.thread().cancel();
/// assert!(sleeper.join().unwrap().is_err());
/// ```
///
/// # Errors
/// If the caller is cancelled, or its deadline passes.
pub fn try_sleep(duration: Duration) -> Result<(), Cancelled> {
    if duration.is_zero() {
        thread::yield_now();
        return status();
    }
    let wait = Wait::on(BlockerKind::Sleep).at_most(Some(duration));
    match wait.cancellable().sit_out() {
        GaveUp::TimedOut => Ok(()),
        GaveUp::Cancelled(cause) => Err(deliver(cause)),
    }
}

/// Starts a cancellable call. Without it, a thread whose calls never have to wait could
/// not be stopped.
#[inline]
pub(crate) fn spend_budget_within(quantum: Quantum) -> Result<(), Cancelled> {
    match scheduler::spend_budget_within(quantum) {
        Some(false) => Ok(()),
        Some(true) => status(),
        None => spend_grace(),
    }
}

#[inline]
pub(crate) fn spend_budget() -> Result<(), Cancelled> {
    spend_budget_within(Quantum::NORMAL)
}

#[inline(never)]
fn spend_grace() -> Result<(), Cancelled> {
    thread_local!(static SPENT: Cell<u32> = const { Cell::new(0) });
    let spent = SPENT.take() + 1;
    status().or_else(|cause| match spent > OS_THREAD_GRACE {
        true => Err(cause),
        false => {
            SPENT.set(spent);
            Ok(())
        }
    })
}

/// Comes before a cancellation is returned in place of a wait. A caller that ignores
/// errors and tries again, as loops over `incoming` do, must not keep its carrier.
#[cold]
pub(crate) fn deliver(cause: Cancelled) -> Cancelled {
    scheduler::yield_if_allowed();
    cause
}

/// The body of a `_cancellable` twin: `call` with a wait that only a cancellation ends.
#[inline]
pub(crate) fn twin<T>(
    blocker: impl Into<Blocker>,
    call: impl FnOnce(&Wait) -> Result<T, GaveUp>,
) -> Result<T, Cancelled> {
    spend_budget()?;
    call(&Wait::on(blocker).cancellable()).map_err(GaveUp::deliver)
}

impl GaveUp {
    /// [`deliver`], for a wait that had no timeout of its own.
    pub(crate) fn deliver(self) -> Cancelled {
        match self {
            Self::Cancelled(cause) => deliver(cause),
            Self::TimedOut => unreachable!("the wait has no timeout"),
        }
    }

    /// What an I/O call returns. `timed_out` is for its own timeout.
    #[cold]
    pub(crate) fn into_error(self, timed_out: std::io::Error) -> std::io::Error {
        match self {
            Self::Cancelled(cause) => deliver(cause).into(),
            Self::TimedOut => timed_out,
        }
    }
}
