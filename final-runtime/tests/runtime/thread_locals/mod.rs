//! A virtual thread is a thread: it has its own thread-locals, on whichever carrier it runs.
//!
//! These tests also run under valgrind, under qemu and on several releases of glibc, so their
//! counts are small.

mod compact;
mod destructors;
mod kinds;
pub(crate) mod moves;
mod on_carrier;
mod scheduler;
mod stacks;
mod values;
