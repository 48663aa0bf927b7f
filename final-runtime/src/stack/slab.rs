//! One large mapping, cut into equal stacks.
//!
//! ```text
//! low addresses                                        high addresses
//! | guard | <- stack 0 grows | guard | <- stack 1 grows | ...
//! ```

use std::io;
use std::ops::Range;
use std::sync::Arc;

use corosensei::stack::StackPointer;

use super::guard::{GuardKind, guard_size};
use crate::shim::Lock;
use crate::sys::memory::{self, Mapping};

pub(super) struct Slab {
    mapping: Mapping,
    guard_kind: GuardKind,
    guard_size: usize,
    stack_size: usize,
    stride: usize,
    slots: Lock<Slots>,
}

#[derive(Default)]
struct Slots {
    /// Slots below this index have their guard; the others were never used.
    guarded: usize,
    /// The lowest address of each guarded slot that no `Stack` owns.
    vacant: Vec<usize>,
}

impl Slab {
    /// `stack_size` is a whole number of pages.
    pub(super) fn new(stack_size: usize, stacks: usize, guard: GuardKind) -> io::Result<Self> {
        // Slots that were an even number of pages apart would share a fraction of the
        // processor's sets for address translation. The extra page is not used.
        let page = memory::page_size();
        let (guard_size, stride) = (
            guard_size(),
            (((guard_size() + stack_size) / page) | 1) * page,
        );
        let len = stride * stacks;
        let mapping = Mapping::new(len).map_err(|error| {
            let message = format!(
                "could not map {len} bytes for stacks ({error}); the limit is `ulimit -v`, \
                 vm.max_map_count or vm.overcommit_memory"
            );
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self {
            mapping,
            guard_kind: guard,
            guard_size,
            stack_size,
            stride,
            slots: Lock::default(),
        })
    }

    /// A stack in a slot that has none, or `None` if every slot has one.
    pub(super) fn take(self: &Arc<Self>) -> io::Result<Option<Stack>> {
        let mut slots = self.slots.lock();
        let start = match slots.vacant.pop() {
            Some(start) => start,
            None => {
                let start = self.mapping.range().start + slots.guarded * self.stride;
                if start == self.mapping.range().end {
                    return Ok(None);
                }
                // SAFETY: the slot is inside the mapping, and was never handed out.
                unsafe { self.guard_kind.install(start..start + self.guard_size)? };
                slots.guarded += 1;
                start
            }
        };
        // Stacks that all began at a page boundary would compete for the same few
        // cache sets, so neighbours begin one cache line apart.
        let stagger = (start / self.stride) % 16 * 64;
        Ok(Some(Stack {
            slab: Arc::clone(self),
            base: StackPointer::new(start + self.guard_size + self.stack_size - stagger)
                .expect("a mapped address"),
        }))
    }

    /// How many of its slots have a `Stack`.
    pub(super) fn stacks(&self) -> usize {
        let slots = self.slots.lock();
        slots.guarded - slots.vacant.len()
    }

    pub(super) fn mapping(&self) -> &Mapping {
        &self.mapping
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        self.guard_kind.note_unmapped(self.slots.lock().guarded);
    }
}

/// Sole ownership of one slot of a slab. Dropping it gives the memory back.
pub(crate) struct Stack {
    slab: Arc<Slab>,
    base: StackPointer,
}

impl Stack {
    pub(crate) fn size(&self) -> usize {
        self.slab.stack_size
    }

    /// Where its first frame begins.
    pub(crate) fn top(&self) -> usize {
        self.base.get()
    }

    /// The addresses that frames may use. The guard lies just below.
    pub(crate) fn bounds(&self) -> Range<usize> {
        let bottom = self.start() + self.slab.guard_size;
        bottom..bottom + self.slab.stack_size
    }

    /// The lowest address of its slot.
    fn start(&self) -> usize {
        let last_byte = self.top() - 1;
        last_byte - (last_byte - self.slab.mapping.range().start) % self.slab.stride
    }
}

// SAFETY: `Slab::take` installs a slot's guard before it makes the slot's only
// `Stack`, and `slab` keeps it mapped. Both ends are multiples of 64, and the
// pool asks for `MIN_STACK_SIZE` or more.
unsafe impl corosensei::stack::Stack for Stack {
    #[inline]
    fn base(&self) -> StackPointer {
        self.base
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.start()).expect("a mapped address")
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the slab keeps the slot mapped, and no frame on it is live. A started
        // continuation never drops its footing, and a decoy is always run to its end.
        unsafe { memory::discard(self.bounds()) };
        self.slab.slots.lock().vacant.push(self.start());
    }
}
