//! A scheduler's run stacks, which its compact threads share.

use std::io;
use std::sync::Arc;

use crate::rt::continuation::RunStack;
use crate::rt::stack::StackPool;
use crate::rt::task::Runnable;
use crate::rt::tls::{Block, Layout};
use crate::util::shim::Lock;

pub(super) type ThreadRunStack = RunStack<Runnable>;

/// There is about one for each worker and each stack size in use.
#[derive(Default)]
pub(super) struct RunStacks(Lock<Vec<(usize, Arc<ThreadRunStack>)>>);

impl RunStacks {
    /// A locked run stack for a new thread. Each worker fills its own, so that carriers seldom want
    /// the same one. If that is in use, the thread gets another and does not wait.
    pub(super) fn lock_any(
        &self,
        worker: usize,
        size: usize,
        layout: &'static Layout,
        stacks: &StackPool,
    ) -> io::Result<Arc<ThreadRunStack>> {
        let (mut all, size) = (self.0.lock(), stacks.round(size));
        let mut own = all
            .iter()
            .filter(|(maker, it)| *maker == worker && it.size == size);
        if let Some((_, run_stack)) = own.find(|(_, it)| it.lock.try_lock()) {
            return Ok(Arc::clone(run_stack));
        }
        let run_stack = Arc::new(RunStack::new(
            Block::new(layout, stacks.take(size)?, true)?,
            size,
        ));
        all.push((worker, Arc::clone(&run_stack)));
        Ok(run_stack)
    }

    /// How many threads wait for a run stack that is in use.
    pub(super) fn waiters(&self) -> usize {
        self.0
            .lock()
            .iter()
            .map(|(_, run_stack)| run_stack.lock.waiters())
            .sum()
    }

    /// Removes those that have no threads, for the caller to destroy.
    pub(super) fn take_unused(&self) -> Vec<ThreadRunStack> {
        let mut all = self.0.lock();
        let unused = all.extract_if(.., |(_, run_stack)| Arc::strong_count(run_stack) == 1);
        unused
            .filter_map(|(_, run_stack)| Arc::into_inner(run_stack))
            .collect()
    }
}
