//! A runtime's supply of stacks, by size.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Weak};

use super::slab::{Slab, Stack};
use super::{GuardKind, MIN_STACK_SIZE};
use crate::sys::memory::page_size;
use crate::util::shim::Lock;

/// Slabs double in size between these bounds: a small program maps little, and a
/// million stacks need about a thousand mappings.
const FIRST_SLAB_BYTES: usize = 4 << 20;
const LAST_SLAB_BYTES: usize = 2 << 30;

pub(crate) struct StackPool {
    guard: GuardKind,
    default_size: usize,
    /// The room above each stack for its thread-locals.
    reserved_size: usize,
    classes: Lock<BTreeMap<usize, SizeClass>>,
}

pub(crate) struct StackUsage {
    pub(crate) stacks: usize,
    pub(crate) mapped_bytes: usize,
    pub(crate) resident_bytes: usize,
}

#[derive(Default)]
struct SizeClass {
    /// Idle stacks that still have their pages, the most recently used last.
    warm: VecDeque<Stack>,
    /// How many of the oldest warm stacks were not needed since the last call of `age`.
    unneeded: usize,
    /// How many of those were not needed before that call either.
    stale: usize,
    slabs: Vec<Weak<Slab>>,
    /// The slab that last had a vacant slot.
    cursor: usize,
}

impl StackPool {
    pub(crate) fn new(default_size: usize, reserved_size: usize, guard: GuardKind) -> Self {
        Self {
            guard,
            default_size: default_size.next_multiple_of(page_size()),
            reserved_size,
            classes: Lock::default(),
        }
    }

    pub(crate) fn default_size(&self) -> usize {
        self.default_size
    }

    /// The size of the stacks that are given for `size`.
    pub(crate) fn round(&self, size: usize) -> usize {
        if size == self.default_size {
            return size;
        }
        // Rounding keeps the classes few, whatever sizes are asked for.
        size.max(MIN_STACK_SIZE)
            .max(page_size())
            .next_power_of_two()
    }

    /// A stack of `size` bytes or more.
    pub(crate) fn take(&self, size: usize) -> io::Result<Stack> {
        let size = self.round(size);
        let mut classes = self.classes.lock();
        let class = classes.entry(size).or_default();
        match class.take_warm() {
            Some(stack) => Ok(stack),
            None => class.take_cold(size, self.reserved_size, self.guard),
        }
    }

    pub(crate) fn give(&self, mut stack: Stack) {
        stack.mark_used();
        let mut classes = self.classes.lock();
        let class = classes.entry(stack.size()).or_default();
        class.warm.push_back(stack);
    }

    /// Asks the OS about every page, so it takes time in proportion to the stacks.
    pub(crate) fn usage(&self) -> StackUsage {
        let classes = self.classes.lock();
        let slabs = classes.values().flat_map(|class| &class.slabs);
        let slabs: Vec<_> = slabs.filter_map(Weak::upgrade).collect();
        drop(classes);
        StackUsage {
            stacks: slabs.iter().map(|slab| slab.stacks()).sum(),
            mapped_bytes: slabs.iter().map(|slab| slab.mapping().range().len()).sum(),
            resident_bytes: slabs
                .iter()
                .map(|slab| slab.mapping().resident_bytes())
                .sum(),
        }
    }

    /// Marks as stale the stacks that nobody has needed since the last call.
    pub(crate) fn age(&self) {
        for class in self.classes.lock().values_mut() {
            class.stale = class.unneeded;
            class.unneeded = class.warm.len();
        }
    }

    pub(crate) fn has_warm(&self) -> bool {
        self.classes
            .lock()
            .values()
            .any(|class| !class.warm.is_empty())
    }

    /// Gives one stale stack's memory back. Returns whether there was one.
    pub(crate) fn release_stale(&self) -> bool {
        let stale = self.classes.lock().values_mut().find_map(|class| {
            class.stale = class.stale.checked_sub(1)?;
            class.unneeded -= 1;
            class.warm.pop_front()
        });
        // Dropped here, so that its system call is made outside the lock.
        stale.is_some()
    }
}

impl SizeClass {
    fn take_warm(&mut self) -> Option<Stack> {
        let stack = self.warm.pop_back()?;
        self.unneeded = self.unneeded.min(self.warm.len());
        self.stale = self.stale.min(self.warm.len());
        Some(stack)
    }

    fn take_cold(&mut self, size: usize, reserved: usize, guard: GuardKind) -> io::Result<Stack> {
        let mut failure = None;
        for index in (self.cursor..self.slabs.len()).chain(0..self.cursor) {
            match self.slabs[index].upgrade().map(|slab| slab.take()) {
                Some(Ok(Some(stack))) => {
                    self.cursor = index;
                    return Ok(stack);
                }
                // Another slab may have a vacant slot that is guarded already.
                Some(Err(error)) => failure = Some(error),
                Some(Ok(None)) | None => {}
            }
        }
        if let Some(error) = failure {
            return Err(error);
        }

        self.slabs.retain(|slab| slab.strong_count() > 0);
        self.cursor = self.slabs.len();
        let bytes = LAST_SLAB_BYTES.min(FIRST_SLAB_BYTES << self.slabs.len().min(16));
        let slab = Slab::new(size, reserved, bytes.div_ceil(size), guard)?;
        self.slabs.push(Arc::downgrade(&slab));
        Ok(slab.take()?.expect("a new slab has room"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rt::stack::guard_size;
    use crate::sys::memory::faults;

    #[test]
    fn every_stack_has_a_guard_that_faults_from_end_to_end() {
        for kind in [GuardKind::best().unwrap(), GuardKind::Mprotect] {
            let pool = StackPool::new(64 << 10, 0, kind);
            let take = || pool.take(pool.default_size()).unwrap();
            let mut stacks: Vec<_> = (0..200).map(|_| take()).collect();
            // Slots that were given back and taken again must have kept theirs.
            stacks.truncate(100);
            stacks.extend((0..100).map(|_| take()));
            for stack in &stacks {
                assert!(faults(stack.bounds().start - guard_size()).unwrap());
                assert!(faults(stack.bounds().start - 1).unwrap());
                assert!(!faults(stack.bounds().start).unwrap());
                assert!(!faults(stack.bounds().end - 1).unwrap());
            }
        }
    }

    #[test]
    fn only_stacks_that_went_unneeded_for_a_whole_period_are_released() {
        let pool = StackPool::new(64 << 10, 0, GuardKind::Mprotect);
        let borrow = |count| {
            let stacks: Vec<_> = (0..count).map(|_| pool.take(64 << 10).unwrap()).collect();
            stacks.into_iter().for_each(|stack| pool.give(stack));
        };
        let released = || (0..).take_while(|_| pool.release_stale()).count();

        borrow(10);
        pool.age();
        assert_eq!(released(), 0);
        borrow(3);
        pool.age();
        assert_eq!(released(), 7);
        pool.age();
        assert_eq!(released(), 3);
        assert!(!pool.has_warm());
    }
}
