//! Guarded stacks, and the three levels that they are kept at when idle.
//!
//! ```text
//! StackCache   one per carrier, no lock    a few warm stacks, newest first
//! StackPool    one per runtime             the other warm stacks
//! Slab         one large mapping           cold slots, which hold no memory
//! ```
//!
//! A warm stack still has its pages, so reusing it costs no page fault. One that
//! goes unused for a while is dropped, which gives its pages back; a slab is
//! unmapped once it has no stacks, and no [promise](pool) needs it.

mod cache;
mod guard;
mod pool;
mod slab;

pub(crate) use cache::{StackCache, Used};
pub(crate) use guard::{Guard, guard_size};
pub(crate) use pool::StackPool;
pub(crate) use slab::Stack;
#[cfg(tls_blocks)]
pub(crate) use slab::for_each_reserved_area;

/// The smallest stack: enough to panic and print a message.
pub(crate) const MIN_STACK_SIZE: usize = 32 << 10;

/// The largest stack.
pub(crate) const MAX_STACK_SIZE: usize = 1 << 30;
