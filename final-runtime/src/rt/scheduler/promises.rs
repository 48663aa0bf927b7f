//! Every thread in the registry has been promised the stack that it needs. So a lack of stacks
//! fails a spawn, and not a thread that its spawner takes to be running.

use std::io;
use std::time::{Duration, Instant};

use super::Scheduler;
use super::local::{Suspend, suspend, with_local};
use super::registry::RegistryKey;
use crate::rt::stack::Guard;
use crate::rt::task::{self, Kind, TaskRef};

/// How long a spawn waits for threads that no carrier starts.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(1);

const LARGEST_BATCH: usize = 64;

/// How many promises pass between a shard of the registry and the pool at a time, at most. A promise
/// uses up part of the limit on `mprotect` guards, so the shards together then keep few.
pub(super) fn promise_batch(guard: Guard, shards: usize) -> usize {
    match guard {
        Guard::Marker => LARGEST_BATCH,
        Guard::Protect => (1024 / shards).clamp(1, LARGEST_BATCH),
    }
}

enum Need {
    /// The thread is compact or bound.
    Nothing,
    DefaultSize,
    Size(usize),
}

impl Scheduler {
    #[inline]
    fn need(&self, task: &TaskRef) -> Need {
        if task.kind == Kind::Compact || self.hook.is_bound {
            return Need::Nothing;
        }
        let size = task.metadata.stack_size();
        size.map_or(Need::DefaultSize, Need::Size)
    }

    /// Adds a thread to the registry. It comes back if there is no stack for it.
    #[inline]
    pub(super) fn register(&self, task: TaskRef) -> Result<RegistryKey, (TaskRef, io::Error)> {
        let id = task.metadata.id.as_u64();
        match self.need(&task) {
            Need::Nothing => Ok(self.registry.insert(id, task)),
            Need::DefaultSize => (self.registry.insert_with_promise(id, task, 0))
                .or_else(|(task, neighbours)| self.register_with_new_batch(task, neighbours)),
            Need::Size(size) => match self.stacks.promise(size, 1) {
                Ok(_) => Ok(self.registry.insert(id, task)),
                Err(error) => Err((task, error)),
            },
        }
    }

    /// A shard's promises double with its threads, so a program with few threads maps little.
    #[inline(never)]
    fn register_with_new_batch(
        &self,
        task: TaskRef,
        neighbours: usize,
    ) -> Result<RegistryKey, (TaskRef, io::Error)> {
        let (id, wanted) = (
            task.metadata.id.as_u64(),
            neighbours.clamp(1, self.promise_batch),
        );
        match self.stacks.promise(self.stacks.default_size(), wanted) {
            Ok(count) => {
                let key = self.registry.insert_with_promise(id, task, count);
                Ok(key.ok().expect("a batch is never empty"))
            }
            Err(error) => Err((task, error)),
        }
    }

    /// Undoes [`register`](Self::register). The thread has given its stack back.
    #[inline]
    pub(super) fn remove_from_registry(&self, task: &TaskRef, key: RegistryKey) {
        match self.need(task) {
            Need::Nothing => drop(self.registry.remove(key)),
            Need::DefaultSize => {
                if self.registry.remove_with_promise(key, self.promise_batch).1 {
                    (self.stacks).end_promises(self.stacks.default_size(), self.promise_batch);
                }
            }
            Need::Size(size) => {
                self.registry.remove(key);
                self.stacks.end_promises(size, 1);
            }
        }
    }

    /// Ends the promises that are kept for threads that may be spawned later.
    pub(crate) fn end_unused_promises(&self) {
        let unused = self.registry.take_promises();
        self.stacks.end_promises(self.stacks.default_size(), unused);
    }

    /// Follows a failure of [`register`](Self::register). A spawner can be far ahead of the
    /// carriers, and the threads that have not started may be short. So it gives up only when
    /// there has been a turn for each thread that was queued.
    pub(super) fn register_at_limit(&self, mut task: TaskRef) -> io::Result<RegistryKey> {
        let (began, mut last_turn) = (Instant::now(), self.turns() + self.queued() as u64);
        loop {
            let may_improve = self.queued() > 0 && self.turns() < last_turn;
            self.end_unused_promises();
            self.stacks.unmap_unused();
            let error;
            (task, error) = match self.register(task) {
                Ok(key) => return Ok(key),
                Err(refusal) => refusal,
            };
            if !(may_improve && began.elapsed() < PATIENCE && self.let_others_start()) {
                // The kind that std gives when the OS refuses a thread.
                return Err(io::Error::new(io::ErrorKind::WouldBlock, error));
            }
            // The caller's own turns do not count.
            last_turn += u64::from(self.is_on_own_carrier());
        }
    }

    fn is_on_own_carrier(&self) -> bool {
        with_local(|local| std::ptr::eq(local.scheduler, self)) == Some(true)
    }

    /// Returns `false` if the caller cannot wait without holding one of the carriers.
    fn let_others_start(&self) -> bool {
        if self.is_on_own_carrier() {
            return !task::is_compact() && !task::is_polling() && suspend(Suspend::Yield);
        }
        std::thread::sleep(PAUSE);
        true
    }
}
