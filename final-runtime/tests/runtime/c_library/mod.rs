//! To glibc and to C libraries, a virtual thread is a thread.
//!
//! These tests also run under valgrind, under qemu and on several releases of glibc, so their
//! counts are small.

mod constructor;
mod identity;
#[cfg(intercept)]
mod jumps;
mod keys;
pub(crate) mod library;
mod locking;
mod memory;
mod process;
mod unloading;
mod variables;
