//! A carrier's own few stacks.

use std::io;
use std::sync::Arc;

use super::{Stack, StackPool};

/// Few enough that one carrier cannot hoard what another needs.
const CAPACITY: usize = 64;

/// Stacks of the default size. The last one in is the first out, because its
/// pages are the likeliest to be in the processor's cache.
pub(crate) struct StackCache {
    stacks: Vec<Stack>,
    pool: Arc<StackPool>,
}

impl StackCache {
    pub(crate) fn new(pool: Arc<StackPool>) -> Self {
        let stacks = Vec::with_capacity(CAPACITY);
        Self { stacks, pool }
    }

    /// A stack of `size` bytes or more.
    #[inline]
    pub(crate) fn take(&mut self, size: usize) -> io::Result<Stack> {
        if size == self.pool.default_size()
            && let Some(stack) = self.stacks.pop()
        {
            return Ok(stack);
        }
        self.pool.take(size)
    }

    #[inline]
    pub(crate) fn give(&mut self, mut stack: Stack) {
        stack.mark_used();
        if stack.size() == self.pool.default_size() && self.stacks.len() < CAPACITY {
            self.stacks.push(stack);
        } else {
            self.pool.give(stack);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    /// Returns every stack to the pool, which notices those that stay unused.
    pub(crate) fn flush(&mut self) {
        for stack in self.stacks.drain(..) {
            self.pool.give(stack);
        }
    }
}
