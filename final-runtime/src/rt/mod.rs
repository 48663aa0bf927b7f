//! The runtime's core. Each module uses only those that are listed before it.
//!
//! | module | job |
//! |---|---|
//! | [`stack`] | guarded stacks |
//! | [`tls`] | a block of thread-locals for each thread |
//! | [`continuation`] | suspending and resuming, pinning, freeze and thaw |
//! | [`task`] | a thread's header, its state and its result |
//! | [`poller`], [`timers`], [`compensator`] | the sources of wake-ups |
//! | [`scheduler`] | the run queues, and the carriers that serve them |
//! | [`park`] | how a thread waits, and how a wait is cancelled |
//! | [`io`] | waiting for a descriptor, and offloading a call that blocks |
//! | [`watchdog`] | replacing and reporting a carrier that one thread holds |

pub(crate) mod compensator;
pub(crate) mod continuation;
pub(crate) mod io;
pub(crate) mod park;
pub(crate) mod poller;
pub(crate) mod scheduler;
pub(crate) mod stack;
pub(crate) mod task;
pub(crate) mod timers;
pub(crate) mod tls;
pub(crate) mod watchdog;
