//! What the toy machine's compiler knows about its frames.

use std::collections::HashMap;

/// The size of a word, in bytes.
pub const WORD: usize = 8;

/// What one word of a frame holds.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// Anything that is not an address.
    Number,
    /// An address, or null.
    Pointer,
    /// An address that was calculated from a `Pointer`.
    Derived {
        /// The index of that pointer among this frame's slots.
        base: usize,
    },
}

/// For each code address, the slots that follow it in a frame that stopped there.
pub type Maps = HashMap<usize, Vec<Slot>>;

/// The stack has a frame that no map describes.
#[derive(Debug, PartialEq, Eq)]
pub struct Pinned {
    /// That frame's code address.
    pub code: usize,
}
