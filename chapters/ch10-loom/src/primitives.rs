//! Chapter 3's file of this name, with `loom` for `std`. Each use of one of these is a
//! point at which loom may run another thread, or let a load see an older value.

// ANCHOR: primitives
pub use loom::sync::atomic::{AtomicBool, AtomicU8, fence};
pub use loom::sync::{Condvar, Mutex};
// ANCHOR_END: primitives
