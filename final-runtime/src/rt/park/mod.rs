//! How a thread waits. Everything that blocks is built on [`Wait::park`] and
//! [`Thread::wake`](crate::rt::task::Thread::wake).
//!
//! Cancellation is a flag that stays raised and an error value, never an unwind. A wait that is
//! made [`cancellable`](Wait::cancellable) gives up when the caller's cancel scope says so. No
//! lock, channel or socket knows more than that a wait can give up.
//!
//! | module | job |
//! |---|---|
//! | [`wait`] | the one way to block |
//! | [`wait_queue`] | the waiters of a lock, a channel or a socket |
//! | [`calls`] | `park`, `sleep` and `yield_now` |
//! | [`std_permit`] | sharing the permit of `park` with std |
//! | [`cancellation`], [`overrun`] | running a call under a token, a deadline or a shield |
//! | [`cancellation_points`] | delivering a cancellation |

mod calls;
mod cancellation;
mod cancellation_points;
mod overrun;
#[cfg(intercept)]
mod private_stack;
mod std_permit;
mod wait;
mod wait_queue;

pub use calls::{park, park_cancellable, park_timeout, sleep, yield_now};
pub use cancellation::{CancelToken, deadline, deadline_checked, shield, timeout, timeout_checked};
pub(crate) use cancellation_points::{
    begin_cancellable_call, begin_cancellable_call_within, cancellable_variant,
};
pub use cancellation_points::{checkpoint, sleep_cancellable};
pub use overrun::Overrun;
#[cfg(intercept)]
pub(crate) use private_stack::PrivateStack;
#[cfg(intercept)]
pub(crate) use std_permit::{needs_runtime_as_park, pause_as_park, unless_unparked};
pub(crate) use wait::{Wait, WaitError};
pub(crate) use wait_queue::{Ticket, WaitList, WaitQueue, wait_until, wait_until_notified};
