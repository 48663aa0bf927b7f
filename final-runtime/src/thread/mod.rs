//! What a thread is, and how it parks. Everything that blocks is built on
//! [`current`], [`Wait::park`] and [`Thread::wake`].

mod bindings;
mod blocker;
pub(crate) mod context;
mod current;
mod handle;
mod home;
mod id;
mod locals;
mod overflow;
mod owner;
mod panic_hook;
mod park;
mod permit;
mod record;
mod record_ref;
pub(crate) mod recycling;
mod references;
mod runnable;
mod spare_handle;
mod state;
mod wait;

pub(crate) use bindings::Bindings;
pub(crate) use blocker::{Blocker, BlockerKind};
pub use current::{current, is_virtual};
pub(crate) use current::{current_id, is_compact, refuse_if_compact, with_mounted};
pub use handle::Thread;
pub(crate) use handle::Wakeup;
pub use id::ThreadId;
pub(crate) use locals::Lookup;
pub(crate) use overflow::report_overflows;
pub(crate) use owner::Owner;
pub(crate) use panic_hook::name_threads_in_panics;
pub use park::{park, park_cancellable, park_timeout, sleep, yield_now};
pub(crate) use permit::Permit;
pub(crate) use record::{Birth, Kind, Options, Record, Task, describe};
pub(crate) use record_ref::RecordRef;
pub(crate) use runnable::{Held, Runnable};
pub(crate) use spare_handle::{borrow_own_handle, return_own_handle};
pub(crate) use wait::{GaveUp, Wait, wake_os_threads_in_line};
