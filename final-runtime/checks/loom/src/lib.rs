//! Loom models of `final-runtime`'s protocols: `cargo ci loom`.
//!
//! The protocols are the library's own source files, compiled a second time. They
//! reach the world through four modules, and this crate has its own version of each:
//! `shim`, where the atomics and locks are loom's; `thread`, where parking blocks a loom
//! thread; `sys`, where the kernel is a few variables; and `panics`, which catches none.
//!
//! `cargo ci mutants` checks the models in turn, with the faults in `mutants/`. Each file
//! that is named below must have one.

#![cfg(test)]
// The models use only as much of each protocol's interface as they check. This crate's
// own modules have no such excuse.
#![allow(dead_code)]

#[warn(dead_code)]
mod models;
#[warn(dead_code)]
mod panics;
#[warn(dead_code)]
mod shim;
#[warn(dead_code)]
mod sys;
#[warn(dead_code)]
mod thread;

#[path = "../../../src/scheduler/census.rs"]
mod census;
#[path = "../../../src/spawn/completion.rs"]
mod completion;
#[path = "../../../src/cancel/flag.rs"]
mod flag;
#[path = "../../../src/future/foreign.rs"]
mod future;
#[path = "../../../src/thread/home.rs"]
mod home;
#[path = "../../../src/scheduler/idle.rs"]
mod idle;
#[path = "../../../src/scheduler/inbox.rs"]
mod inbox;
#[path = "../../../src/spawn/latch.rs"]
mod latch;
#[path = "../../../src/scheduler/limit.rs"]
mod limit;
#[path = "../../../src/poller/mode.rs"]
mod mode;
#[path = "../../../src/thread/owner.rs"]
mod owner;
#[path = "../../../src/thread/permit.rs"]
mod permit;
#[path = "../../../src/compensator/pool.rs"]
mod pool;
#[path = "../../../src/sync/raw_barrier.rs"]
mod raw_barrier;
#[path = "../../../src/sync/raw_buffer.rs"]
mod raw_buffer;
#[path = "../../../src/sync/raw_channel.rs"]
mod raw_channel;
#[path = "../../../src/sync/raw_condvar.rs"]
mod raw_condvar;
#[path = "../../../src/sync/raw_mutex.rs"]
mod raw_mutex;
#[path = "../../../src/sync/raw_once.rs"]
mod raw_once;
#[path = "../../../src/sync/raw_reentrant.rs"]
mod raw_reentrant;
#[path = "../../../src/sync/raw_rendezvous.rs"]
mod raw_rendezvous;
#[path = "../../../src/sync/raw_rwlock.rs"]
mod raw_rwlock;
#[path = "../../../src/sync/raw_select.rs"]
mod raw_select;
#[path = "../../../src/sync/raw_semaphore.rs"]
mod raw_semaphore;
#[path = "../../../src/poller/readiness.rs"]
mod readiness;
#[path = "../../../src/thread/references.rs"]
mod references;
#[path = "../../../src/scheduler/residents.rs"]
mod residents;
#[path = "../../../src/task_scope/results.rs"]
mod results;
#[path = "../../../src/scheduler/roster.rs"]
mod roster;
#[path = "../../../src/future/signal.rs"]
mod signal;
#[path = "../../../src/poller/sources.rs"]
mod sources;
#[path = "../../../src/thread/state.rs"]
mod state;
#[path = "../../../src/scheduler/vigil.rs"]
mod vigil;
#[path = "../../../src/wait_queue/mod.rs"]
mod wait_queue;
