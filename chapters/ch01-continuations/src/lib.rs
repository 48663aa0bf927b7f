//! Chapter 1: a function call that can stop half-way and go on later.
//!
//! [`switch`] swaps stacks by hand, and [`Fiber`] makes that usable. [`Continuation`]
//! is the same idea behind a safe interface, and is what the runtime is built on.
//!
//! ```
//! use ch01_continuations::{Continuation, Status, suspend};
//!
//! let mut continuation = Continuation::new(|| suspend());
//! assert_eq!(continuation.resume(), Status::Suspended);
//! assert_eq!(continuation.resume(), Status::Finished);
//! ```

// ANCHOR: modules
mod continuation;
mod fiber;

#[cfg_attr(target_arch = "x86_64", path = "switch/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "switch/aarch64.rs")]
pub mod switch;

pub use continuation::{Continuation, suspend};
pub use fiber::{Fiber, Link};
// ANCHOR_END: modules

// ANCHOR: status
/// Why `resume` returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The body stopped half-way, and can be resumed again.
    Suspended,
    /// The body returned.
    Finished,
}
// ANCHOR_END: status

// ANCHOR: entry
/// The first function on a new stack. It has no caller, so it must never return.
pub type Entry = unsafe extern "C" fn(argument: *const ()) -> !;
// ANCHOR_END: entry
