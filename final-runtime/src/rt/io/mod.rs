//! Waiting for I/O: try the call, register with a poller, park, and try again.
//!
//! A descriptor is wrapped in a [`Source`], which does that for every call. What no poller can
//! announce is [offloaded](offload) to the compensator pool, or [tried again](backoff) later.

mod accept;
mod backoff;
mod blocking_poll;
mod file_lock;
pub(crate) mod forward;
mod loan;
mod mode;
mod offload;
mod readiness;
mod registered;
mod registrations;
mod source;
mod standby;
pub(crate) mod streams;
mod watch;
#[cfg(intercept)]
mod watched;

pub(crate) use backoff::with_backoff;
pub(crate) use file_lock::wait_for_file_lock;
pub(crate) use loan::Loan;
pub(crate) use mode::nonzero_timeout;
pub use offload::blocking;
pub(crate) use offload::{
    blocking_at, close_on_pool, offload, offload_as, offload_with, offload_with_both,
    run_cancellably,
};
pub(crate) use registered::{Registered, wait_on, wait_until_ready};
pub(crate) use source::{Source, begin_call, directly, is_would_block};
pub use watch::Ready;
pub(crate) use watch::{AnySource, Sealed, Watch};
#[cfg(intercept)]
pub(crate) use {
    accept::accept_hold,
    offload::{run_interruptibly, try_blocking_as},
    watched::{Hinted, Settings, Turn, Watched, before_close},
};
