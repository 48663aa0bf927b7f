//! What a thief can do with a queue.

use crossbeam_deque::{Steal, Stealer};

/// The thieves' end of a local queue.
pub trait Victim<T> {
    /// How many were queued a moment ago.
    fn queued(&self) -> usize;

    /// Tries to take the oldest.
    fn steal(&self) -> Steal<T>;
}

impl<T> Victim<T> for Stealer<T> {
    fn queued(&self) -> usize {
        self.len()
    }

    fn steal(&self) -> Steal<T> {
        Stealer::steal(self)
    }
}
