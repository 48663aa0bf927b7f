//! Loom models of `final-runtime`'s protocols: `cargo ci loom`.
//!
//! The protocols are the library's own source files, compiled a second time. This crate has a
//! stand-in for each other module that they import:
//!
//! | module | stand-in |
//! |---|---|
//! | `util` | loom's atomics and locks, and a queue in place of crossbeam-deque's |
//! | `rt` | a loom thread for each thread that waits, and a number for each that is scheduled |
//! | `driver`, `tick`, `time` | a poller and clocks that the model controls |
//! | `sys` | a kernel that is a few variables |
//!
//! `cargo ci mutants` checks the models in turn, with the faults in `mutants/`. Each file
//! that is named below must have one.

#![cfg(test)]
// The models use only as much of each protocol's interface as they check. This crate's
// own modules have no such excuse.
#![allow(dead_code)]

#[warn(dead_code)]
mod driver;
#[warn(dead_code)]
mod models;
#[warn(dead_code)]
mod rt;
#[warn(dead_code)]
mod sys;
#[warn(dead_code)]
mod tick;
#[warn(dead_code)]
mod time;
#[warn(dead_code)]
mod util;

// The protocols are all children of this module, so it has what they import from `super`.
use cancel_flag::Flag;
use cancel_listeners::{Listener, Listening, raise};
use rt::task::{Thread, WaitPolicy, borrow_own_handle};

#[path = "../../../src/rt/task/cancel_chain.rs"]
mod cancel_chain;
#[path = "../../../src/rt/task/cancel_flag.rs"]
mod cancel_flag;
#[path = "../../../src/rt/task/cancel_listeners.rs"]
mod cancel_listeners;
#[path = "../../../src/rt/compensator.rs"]
mod compensator;
#[path = "../../../src/rt/task/completion.rs"]
mod completion;
#[path = "../../../src/sys/doorbell.rs"]
mod doorbell;
#[path = "../../../src/util/foreign_waker.rs"]
mod foreign_waker;
#[path = "../../../src/intercept/futex_table.rs"]
mod futex_table;
#[path = "../../../src/rt/scheduler/idle.rs"]
mod idle;
#[path = "../../../src/thread/latch.rs"]
mod latch;
#[path = "../../../src/rt/scheduler/limit.rs"]
mod limit;
#[path = "../../../src/rt/scheduler/live_count.rs"]
mod live_count;
#[path = "../../../src/rt/io/mode.rs"]
mod mode;
#[path = "../../../src/rt/scheduler/next_slot.rs"]
mod next_slot;
#[path = "../../../src/rt/task/permit.rs"]
mod permit;
#[path = "../../../src/rt/scheduler/queue.rs"]
mod queue;
#[path = "../../../src/sync/raw_barrier.rs"]
mod raw_barrier;
#[path = "../../../src/sync/raw_buffer.rs"]
mod raw_buffer;
#[path = "../../../src/sync/raw_channel.rs"]
mod raw_channel;
#[path = "../../../src/sync/raw_condvar.rs"]
mod raw_condvar;
#[path = "../../../src/util/raw_lock.rs"]
mod raw_lock;
#[path = "../../../src/sync/raw_mutex.rs"]
mod raw_mutex;
#[path = "../../../src/sync/raw_once.rs"]
mod raw_once;
#[path = "../../../src/sync/raw_rendezvous.rs"]
mod raw_rendezvous;
#[path = "../../../src/sync/raw_rwlock.rs"]
mod raw_rwlock;
#[path = "../../../src/sync/raw_select.rs"]
mod raw_select;
#[path = "../../../src/sync/raw_semaphore.rs"]
mod raw_semaphore;
#[path = "../../../src/rt/io/readiness.rs"]
mod readiness;
#[path = "../../../src/rt/task/references.rs"]
mod references;
#[path = "../../../src/rt/scheduler/registry.rs"]
mod registry;
#[path = "../../../src/rt/scheduler/replacement.rs"]
mod replacement;
#[path = "../../../src/task_scope/results.rs"]
mod results;
#[path = "../../../src/rt/continuation/run_stack_lock.rs"]
mod run_stack_lock;
#[path = "../../../src/rt/scheduler/shutdown.rs"]
mod shutdown;
#[path = "../../../src/future/signal.rs"]
mod signal;
#[path = "../../../src/rt/scheduler/sleep.rs"]
mod sleep;
#[path = "../../../src/rt/task/state.rs"]
mod state;
#[path = "../../../src/rt/poller/tokens.rs"]
mod tokens;
#[path = "../../../src/rt/park/wait_queue/mod.rs"]
mod wait_queue;
#[path = "../../../src/rt/scheduler/watchdog_idle.rs"]
mod watchdog_idle;
#[path = "../../../src/rt/scheduler/worker.rs"]
mod worker;
#[path = "../../../src/rt/scheduler/core.rs"]
mod worker_core;
