//! A runtime's supply of stacks, by size.
//!
//! A thread gets its stack when it first runs, but only its spawn can report that there is none.
//! So the pool first makes a *promise*: it keeps a slot mapped, which costs no memory. Each stack
//! that is out of the pool is covered by a promise, and there is a slot for every promise.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Weak};

use super::guard::SPARE_MAPPINGS;
use super::slab::{Slab, Stack};
use super::{Guard, MIN_STACK_SIZE};
use crate::sys::memory::{self, page_size};
use crate::util::shim::Lock;

/// Slabs double in size between these bounds: a small program maps little, and a
/// million stacks need about a thousand mappings.
const FIRST_SLAB_BYTES: usize = 4 << 20;
const LAST_SLAB_BYTES: usize = 2 << 30;

/// All runtimes share the limit on `mprotect` guards, and a slab takes its part of that at once.
const MOST_PROTECTED_SLOTS: usize = 64;

pub(crate) struct StackPool {
    guard: Guard,
    default_size: usize,
    /// The room above each stack for its thread-locals.
    reserved_size: usize,
    classes: Lock<BTreeMap<usize, SizeClass>>,
    /// The slabs that [`take`](Self::take) has made, of one slot each.
    singles: Lock<Vec<Weak<Slab>>>,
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
    slabs: Vec<Arc<Slab>>,
    /// The slab that last had a vacant slot.
    cursor: usize,
    /// How many slots of the slabs are not promised.
    surplus: usize,
    /// Whether address space was scarce when a slab was last needed.
    is_scarce: bool,
}

impl StackPool {
    pub(crate) fn new(default_size: usize, reserved_size: usize, guard: Guard) -> Self {
        Self {
            guard,
            default_size: default_size.next_multiple_of(page_size()),
            reserved_size,
            classes: Lock::default(),
            singles: Lock::default(),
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

    /// A stack of `size` bytes or more for the runtime's own use, which is unmapped when it is
    /// dropped. It may use some of the mappings that threads must leave.
    pub(crate) fn take(&self, size: usize) -> io::Result<Stack> {
        let spare = SPARE_MAPPINGS * 3 / 4;
        let slab = Slab::new(self.round(size), self.reserved_size, 1, self.guard, spare)?;
        let mut singles = self.singles.lock();
        singles.retain(|slab| slab.strong_count() > 0);
        singles.push(Arc::downgrade(&slab));
        Ok(slab.take()?.expect("a new slab has room"))
    }

    fn with_class<R>(&self, size: usize, f: impl FnOnce(&mut SizeClass, usize) -> R) -> R {
        let size = self.round(size);
        f(self.classes.lock().entry(size).or_default(), size)
    }

    /// Promises from one to `most` stacks of `size` bytes or more, and says how many.
    pub(crate) fn promise(&self, size: usize, most: usize) -> io::Result<usize> {
        self.with_class(size, |class, size| class.promise(self, size, most))
    }

    /// Promises one stack of the default size for a carrier to keep idle, unless threads may soon
    /// be short of it.
    pub(super) fn promise_to_cache(&self) -> bool {
        self.with_class(self.default_size, |class, size| {
            !class.is_scarce && class.promise(self, size, 1).is_ok()
        })
    }

    /// Ends `count` promises, whose stacks are back in the pool or were never taken.
    pub(crate) fn end_promises(&self, size: usize, count: usize) {
        self.with_class(size, |class, _| {
            class.surplus += count;
            // A burst of short threads leaves slabs that were never used. One slab is kept in hand.
            let is_unneeded =
                |it: &mut Arc<Slab>, surplus| 2 * it.capacity() <= surplus && it.stacks() == 0;
            while let Some(slab) = class.slabs.pop_if(|it| is_unneeded(it, class.surplus)) {
                class.surplus -= slab.capacity();
            }
        });
    }

    /// A stack for a promise that has none. It fails only if the kernel refuses a guard.
    pub(crate) fn take_promised(&self, size: usize) -> io::Result<Stack> {
        self.with_class(size, |class, _| {
            class.take_warm().map_or_else(|| class.take_cold(), Ok)
        })
    }

    /// Takes back a stack that was promised. The promise goes on.
    pub(super) fn give(&self, stack: Stack) {
        let mut classes = self.classes.lock();
        let class = classes.entry(stack.size()).or_default();
        class.warm.push_back(stack);
    }

    /// Asks the OS about every page, so it takes time in proportion to the stacks.
    pub(crate) fn usage(&self) -> StackUsage {
        let mut slabs = Vec::from_iter(self.singles.lock().iter().filter_map(Weak::upgrade));
        for class in self.classes.lock().values() {
            slabs.extend_from_slice(&class.slabs);
        }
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
            // The slot is of no use to anyone until it is vacant, so it counts as promised.
            (class.stale, class.surplus) =
                (class.stale.checked_sub(1)?, class.surplus.checked_sub(1)?);
            class.unneeded -= 1;
            class.warm.pop_front()
        });
        let Some(stack) = stale else {
            return false;
        };
        let size = stack.size();
        // Its system calls are made outside the lock.
        drop(stack);
        self.end_promises(size, 1);
        true
    }

    /// Unmaps the slabs that have no stacks, as far as the promises allow.
    pub(crate) fn unmap_unused(&self) {
        let mut unused = Vec::new();
        for SizeClass { slabs, surplus, .. } in self.classes.lock().values_mut() {
            unused.extend(slabs.extract_if(.., |slab| {
                let rest = surplus.checked_sub(slab.capacity());
                let rest = rest.filter(|_| slab.stacks() == 0);
                rest.inspect(|&rest| *surplus = rest).is_some()
            }));
        }
    }
}

impl SizeClass {
    fn take_warm(&mut self) -> Option<Stack> {
        let stack = self.warm.pop_back()?;
        self.unneeded = self.unneeded.min(self.warm.len());
        self.stale = self.stale.min(self.warm.len());
        Some(stack)
    }

    fn take_cold(&mut self) -> io::Result<Stack> {
        let (mut failure, count) = (None, self.slabs.len());
        for index in (self.cursor..self.cursor + count).map(|index| index % count) {
            match self.slabs[index].take() {
                Ok(Some(stack)) => {
                    self.cursor = index;
                    return Ok(stack);
                }
                // Another slab may have a vacant slot that is guarded already.
                Err(error) => failure = Some(error),
                Ok(None) => {}
            }
        }
        Err(failure.expect("every promise has a slot"))
    }

    fn promise(&mut self, pool: &StackPool, size: usize, most: usize) -> io::Result<usize> {
        if self.surplus == 0 {
            self.add_slab(pool, size)?;
        }
        let count = most.min(self.surplus);
        self.surplus -= count;
        Ok(count)
    }

    /// Near a limit, it makes a smaller slab than it would otherwise.
    fn add_slab(&mut self, pool: &StackPool, size: usize) -> io::Result<()> {
        let bytes = LAST_SLAB_BYTES.min(FIRST_SLAB_BYTES << self.slabs.len().min(16));
        let mut slots = bytes.div_ceil(size);
        if pool.guard == Guard::Protect {
            slots = slots.min(MOST_PROTECTED_SLOTS);
        }
        self.is_scarce = memory::is_address_space_scarce();
        loop {
            match Slab::new(size, pool.reserved_size, slots, pool.guard, SPARE_MAPPINGS) {
                Ok(slab) => {
                    self.slabs.push(slab);
                    self.surplus += slots;
                    return Ok(());
                }
                Err(error) if slots == 1 => return Err(error),
                Err(_) => (slots, self.is_scarce) = (slots / 2, true),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rt::stack::guard_size;
    use crate::sys::memory::faults;

    fn promise(pool: &StackPool, count: usize) {
        (0..count).for_each(|_| assert_eq!(pool.promise(pool.default_size(), 1).unwrap(), 1));
    }

    #[test]
    fn a_slab_stays_mapped_for_as_long_as_it_is_promised() {
        let pool = StackPool::new(64 << 10, 0, Guard::Protect);
        promise(&pool, 300);
        pool.end_promises(64 << 10, 200);
        pool.unmap_unused();
        let stacks = Vec::from_iter((0..100).map(|_| pool.take_promised(64 << 10).unwrap()));
        drop(stacks);
        pool.end_promises(64 << 10, 100);
        pool.unmap_unused();
        assert_eq!(pool.usage().mapped_bytes, 0);
    }

    #[test]
    fn every_stack_has_a_guard_that_faults_from_end_to_end() {
        for kind in [Guard::best().unwrap(), Guard::Protect] {
            let pool = StackPool::new(64 << 10, 0, kind);
            promise(&pool, 200);
            let take = || pool.take_promised(pool.default_size()).unwrap();
            let mut stacks: Vec<_> = (0..200).map(|_| take()).collect();
            // Slots that were given back and taken again must have theirs, and so must their neighbours.
            let mut keep = (0..).map(|index| index % 100 < 40 || index % 7 == 0);
            stacks.retain(|_| keep.next().unwrap());
            stacks.resize_with(200, take);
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
        let pool = StackPool::new(64 << 10, 0, Guard::Protect);
        let borrow = |count| {
            promise(&pool, count);
            let stacks = Vec::from_iter((0..count).map(|_| pool.take_promised(64 << 10).unwrap()));
            stacks.into_iter().for_each(|stack| pool.give(stack));
            pool.end_promises(64 << 10, count);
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
