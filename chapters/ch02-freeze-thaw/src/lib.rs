//! Chapter 2: where a million stacks can live.
//!
//! A [`Stack`] comes from a pool, and has a [`Guard`] below it. A [`Compact`]
//! continuation has no stack of its own: like the JDK's, it freezes its frames to
//! the heap when it suspends, and thaws them when it resumes.

// ANCHOR: modules
mod compact;
mod guard;
pub mod memory;
mod stack;

pub use compact::{Compact, RunStack};
pub use guard::Guard;
pub use stack::Stack;
// ANCHOR_END: modules
