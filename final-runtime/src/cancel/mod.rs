//! Cancellation and deadlines: a sticky flag and an error value, never an unwind.
//!
//! A wait that is made [`cancellable`](crate::thread::Wait::cancellable) asks this module
//! whether it may go on, and to wake it when it may not. No lock, channel or socket
//! knows more than that a wait can give up.
//!
//! | module | job |
//! |---|---|
//! | [`flag`] | the atomic protocol |
//! | [`listening`], [`bell`] | waking those who wait |
//! | [`limits`] | which flags and which deadline apply to a thread |
//! | [`stretch`] | changing those for the length of a call |
//! | [`points`], [`error`] | delivering the result |

mod bell;
mod error;
mod flag;
mod limits;
mod listening;
mod points;
mod stretch;

pub(crate) use bell::poll;
pub use error::{Cancelled, CancelledWith, is_cancelled};
pub(crate) use flag::Flag;
pub(crate) use limits::{
    Bequest, Limits, Watch, current_deadline, may_simply_block, prepare_to_park, status,
};
pub(crate) use listening::raise;
pub use points::{checkpoint, try_sleep};
pub(crate) use points::{spend_budget, spend_budget_within, twin};
pub use stretch::{CancelToken, deadline, shield, timeout};
