//! Loom models of `final-runtime`'s protocols: `cargo ci loom`.
//!
//! The protocols are the library's own source files, compiled a second time. They
//! reach the world through two modules, and this crate has its own version of each:
//! `shim`, where the atomics and locks are loom's, and `thread`, where parking blocks
//! a loom thread.

#![cfg(test)]
// The models use only as much of each protocol's interface as they check.
#![allow(dead_code)]

mod models;
mod shim;
mod thread;

#[path = "../../src/scheduler/census.rs"]
mod census;
#[path = "../../src/spawn/completion.rs"]
mod completion;
#[path = "../../src/scheduler/idle.rs"]
mod idle;
#[path = "../../src/scheduler/inbox.rs"]
mod inbox;
#[path = "../../src/compensator/pool.rs"]
mod pool;
#[path = "../../src/sync/raw_channel.rs"]
mod raw_channel;
#[path = "../../src/sync/raw_condvar.rs"]
mod raw_condvar;
#[path = "../../src/sync/raw_mutex.rs"]
mod raw_mutex;
#[path = "../../src/poller/readiness.rs"]
mod readiness;
#[path = "../../src/thread/state.rs"]
mod state;
#[path = "../../src/scheduler/vigil.rs"]
mod vigil;
#[path = "../../src/wait_queue.rs"]
mod wait_queue;
