//! One large mapping, cut into equal stacks.
//!
//! ```text
//! low addresses                                                      high addresses
//! | guard | <- stack 0 grows | reserved | guard | <- stack 1 grows | reserved | ...
//! ```

use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::guard::{GuardKind, guard_size};
use crate::sys::memory::{self, Mapping};
use crate::util::shim::Lock;

/// The slabs of every runtime.
static ALL_SLABS: Lock<Vec<Weak<Slab>>> = Lock::new(Vec::new());

pub(super) struct Slab {
    mapping: Mapping,
    guard_kind: GuardKind,
    guard_size: usize,
    stack_size: usize,
    reserved_size: usize,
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
    /// Both sizes are whole numbers of pages.
    pub(super) fn new(
        stack_size: usize,
        reserved_size: usize,
        stacks: usize,
        guard: GuardKind,
    ) -> io::Result<Arc<Self>> {
        // Slots that were an even number of pages apart would share a fraction of the
        // processor's sets for address translation. The extra page is not used.
        let page = memory::page_size();
        let (guard_size, stride) = (
            guard_size(),
            (((guard_size() + stack_size + reserved_size) / page) | 1) * page,
        );
        let len = stride * stacks;
        let mapping = Mapping::new(len).map_err(|error| {
            let message = format!(
                "could not map {len} bytes for stacks ({error}); the limit is `ulimit -v`, \
                 vm.max_map_count or vm.overcommit_memory"
            );
            io::Error::new(error.kind(), message)
        })?;
        let slab = Arc::new(Self {
            mapping,
            guard_kind: guard,
            guard_size,
            stack_size,
            reserved_size,
            stride,
            slots: Lock::default(),
        });
        let mut all = ALL_SLABS.lock();
        all.retain(|slab| slab.strong_count() > 0);
        all.push(Arc::downgrade(&slab));
        Ok(slab)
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
        let (slab, is_used) = (Arc::clone(self), false);
        Ok(Some(Stack {
            slab,
            start,
            is_used,
        }))
    }

    #[inline]
    fn reserved_area(&self, slot_start: usize) -> Range<usize> {
        let start = slot_start + self.guard_size + self.stack_size;
        start..start + self.reserved_size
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
    /// The lowest address of its slot, where the guard begins.
    start: usize,
    is_used: bool,
}

impl Stack {
    pub(crate) fn size(&self) -> usize {
        self.slab.stack_size
    }

    /// The addresses that are for frames. The guard lies just below.
    #[inline]
    pub(crate) fn bounds(&self) -> Range<usize> {
        let bottom = self.start + self.slab.guard_size;
        bottom..bottom + self.slab.stack_size
    }

    /// The pages just above [`bounds`](Self::bounds), for the thread's thread-locals.
    #[inline]
    pub(crate) fn reserved(&self) -> Range<usize> {
        self.slab.reserved_area(self.start)
    }

    /// Whether a thread has had it. If not, its control block is still all zeroes.
    #[cfg(tls_blocks)]
    pub(crate) fn is_used(&self) -> bool {
        self.is_used
    }

    pub(super) fn mark_used(&mut self) {
        self.is_used = true;
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the slab keeps the slot mapped. Nothing on it is live, since a block gives up
        // its stack only after its thread has ended.
        let is_zeroed = unsafe { memory::discard(self.bounds().start..self.reserved().end) };
        if !is_zeroed {
            // Locked memory cannot be discarded, and the next thread counts on these zeroes.
            let reserved = self.reserved();
            let start = std::ptr::with_exposed_provenance_mut::<u8>(reserved.start);
            // SAFETY: as above.
            unsafe { start.write_bytes(0, reserved.len()) };
        }
        self.slab.slots.lock().vacant.push(self.start);
    }
}

/// Calls `visit` with the reserved area of every stack in the process. The area stays mapped
/// during the call, even if its stack is dropped meanwhile.
#[cfg(tls_blocks)]
pub(crate) fn for_each_reserved_area(mut visit: impl FnMut(Range<usize>)) {
    let slabs: Vec<_> = ALL_SLABS.lock().iter().filter_map(Weak::upgrade).collect();
    for slab in slabs.iter().filter(|slab| slab.reserved_size > 0) {
        let slots = slab.slots.lock();
        let vacant: std::collections::HashSet<_> = slots.vacant.iter().collect();
        for start in slab
            .mapping
            .range()
            .step_by(slab.stride)
            .take(slots.guarded)
        {
            if !vacant.contains(&start) {
                visit(slab.reserved_area(start));
            }
        }
    }
}
