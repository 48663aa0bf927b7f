//! A task is everything about a virtual thread but its stack: one allocation, with a [`Header`]
//! and a [`Job`].
//!
//! | part | who may touch it |
//! |---|---|
//! | [`Metadata`] | anyone; it never changes |
//! | [`state`], the reference count, the permit and the cancel flag | anyone; they are atomic |
//! | [`Core`], with the continuation | the holder of the thread's one [`Runnable`] |
//! | [`context`] | the thread itself, and after its end the holder of the `Runnable` |
//! | the job's closure and result | as the [join protocol](completion) says |
//!
//! This module does not know the scheduler. A woken thread reaches it through a [`Hook`].

mod bindings;
mod blocker;
mod cancel_chain;
mod cancel_flag;
mod cancel_listeners;
mod cancel_scope;
mod cancelled;
mod completion;
mod context;
mod current;
pub(crate) mod free_list;
mod header;
mod id;
pub(crate) mod locals;
mod overflow;
mod owner;
mod packet;
mod panic_hook;
mod permit;
mod references;
mod runnable;
mod spans;
mod spare_handle;
mod state;
#[cfg(intercept)]
mod std_start;
mod task_ref;
mod thread;
#[cfg(intercept)]
mod uncaught;

pub(crate) use bindings::Bindings;
pub(crate) use blocker::{Blocker, BlockerKind};
pub(crate) use cancel_flag::Flag;
pub(crate) use cancel_listeners::{Listener, Listening, SelfPipe, raise};
pub(crate) use cancel_scope::{
    CancelScope, InheritedCancelScope, amend_cancel_scope, can_be_cancelled, cancel_status,
    current_deadline, for_each_cancel_flag, listen_for_cancellation, may_simply_block,
};
pub use cancelled::{Cancelled, CancelledWith, is_cancelled};
pub(crate) use completion::Completion;
pub(crate) use current::{
    block_os_thread, current_id, is_adopting, is_bound, is_compact, is_polling, refuse_if_compact,
    set_adopting, while_polling, with_current, with_hook,
};
pub use current::{current, is_virtual};
pub(crate) use header::{Core, Header, Hook, Kind, Metadata, Options, TimerKey, describe};
pub use id::ThreadId;
pub(crate) use overflow::report_overflows;
pub(crate) use owner::Owner;
pub(crate) use packet::{Group, Job, Label, Packet, Parent};
pub(crate) use panic_hook::name_threads_in_panics;
pub(crate) use permit::Permit;
pub(crate) use runnable::{Held, Runnable};
#[cfg(intercept)]
pub(crate) use spans::without_inherited_span;
pub(crate) use spare_handle::{borrow_own_handle, return_own_handle};
pub(crate) use state::Parking;
#[cfg(intercept)]
pub(crate) use std_start::{Routine, StdStart};
pub(crate) use task_ref::TaskRef;
pub use thread::Thread;
pub(crate) use thread::Wakeup;
#[cfg(intercept)]
pub(crate) use thread::wakes;
#[cfg(intercept)]
pub(crate) use uncaught::watch_for_panic;

/// A thread's continuation. What waits for a run stack is another thread.
pub(crate) type Continuation = crate::rt::continuation::Continuation<Runnable>;

/// How the caller of one of this module's waits parks, and when it gives up. The one
/// implementation is [`Wait`](crate::rt::park::Wait).
pub(crate) trait WaitPolicy {
    type Error;

    /// Whether the wait may go on.
    fn check(&self) -> Result<(), Self::Error>;

    /// Returns after a wake, when `check` would fail, or for no reason.
    fn park(&self);
}
