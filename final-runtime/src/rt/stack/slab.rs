//! One large mapping, cut into equal stacks.
//!
//! ```text
//! low addresses                                                      high addresses
//! | guard | <- stack 0 grows | reserved | guard | <- stack 1 grows | reserved | ...
//! ```

use std::io;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::guard::{Guard, GuardQuota, SPARE_MAPPINGS, guard_size, name_the_limit};
use crate::sys::memory::{self, Mapping};
use crate::util::shim::Lock;

/// The slabs of every runtime.
static ALL_SLABS: Lock<Vec<Weak<Slab>>> = Lock::new(Vec::new());

pub(super) struct Slab {
    mapping: Mapping,
    guard_kind: Guard,
    guard_size: usize,
    stack_size: usize,
    reserved_size: usize,
    stride: usize,
    slots: Lock<Slots>,
}

#[derive(Default)]
struct Slots {
    /// The slots that have ever had a stack, from the lowest.
    used: Vec<Slot>,
    /// The indices of those that have none now.
    vacant: Vec<usize>,
    quota: GuardQuota,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    is_taken: bool,
    /// An `mprotect` guard stays when the stack goes. A guard region does not.
    is_protected: bool,
}

impl Slab {
    /// Both sizes are whole numbers of pages. Its `mprotect` guards leave the process
    /// `spare_mappings`.
    pub(super) fn new(
        stack_size: usize,
        reserved_size: usize,
        stacks: usize,
        guard: Guard,
        spare_mappings: usize,
    ) -> io::Result<Arc<Self>> {
        let mut slots = Slots::default();
        if guard == Guard::Protect {
            slots.quota.grow(stacks, spare_mappings)?;
        }
        // Slots that were an even number of pages apart would share a fraction of the
        // processor's sets for address translation. The extra page is not used.
        let page = memory::page_size();
        let (guard_size, stride) = (
            guard_size(),
            (((guard_size() + stack_size + reserved_size) / page) | 1) * page,
        );
        let mapping = map(stride * stacks)?;
        let slab = Arc::new(Self {
            mapping,
            guard_kind: guard,
            guard_size,
            stack_size,
            reserved_size,
            stride,
            slots: Lock::new(slots),
        });
        let mut all = ALL_SLABS.lock();
        all.retain(|slab| slab.strong_count() > 0);
        all.push(Arc::downgrade(&slab));
        Ok(slab)
    }

    /// A stack in a slot that has none, or `None` if every slot has one.
    pub(super) fn take(self: &Arc<Self>) -> io::Result<Option<Stack>> {
        let mut slots = self.slots.lock();
        if slots.vacant.is_empty() && slots.used.len() < self.capacity() {
            let index = slots.used.len();
            slots.used.push(Slot::default());
            slots.vacant.push(index);
        }
        let Some(&index) = slots.vacant.last() else {
            return Ok(None);
        };
        self.guard(&mut slots, index)?;
        slots.vacant.pop();
        slots.used[index].is_taken = true;
        Ok(Some(Stack {
            slab: Arc::clone(self),
            start: self.slot_start(index),
            is_used: false,
        }))
    }

    /// Makes sure that a vacant slot has its guard.
    fn guard(&self, slots: &mut Slots, index: usize) -> io::Result<()> {
        if slots.used[index].is_protected {
            return Ok(());
        }
        let pages = self.slot_start(index)..self.slot_start(index) + self.guard_size;
        if self.guard_kind == Guard::Marker {
            // SAFETY: the slot is inside the mapping, and has no stack.
            if unsafe { memory::install_guard_region(pages.clone()) }.is_ok() {
                return Ok(());
            }
            // The kernel refuses a guard region in locked memory, as after `mlockall`.
            slots.quota.grow(1, SPARE_MAPPINGS)?;
        }
        // SAFETY: as above.
        unsafe { memory::protect(pages) }.map_err(name_the_limit)?;
        slots.used[index].is_protected = true;
        Ok(())
    }

    /// Takes back the slot at `start`, whose pages have been discarded.
    ///
    /// Neighbours share pages of the page table. From Linux 6.14 on, one of those is freed when all
    /// that it covers is discarded in one call, and no guard region is left in it.
    fn vacate(&self, start: usize) {
        let (base, span) = (self.mapping.range().start, memory::page_table_span());
        let (mut slots, index) = (self.slots.lock(), (start - base) / self.stride);
        slots.used[index].is_taken = false;
        slots.vacant.push(index);
        if self.guard_kind != Guard::Marker {
            return;
        }
        // SAFETY: the slot has no stack, and is guarded again before it gets one.
        unsafe { memory::remove_guard_region(start..start + self.guard_size) };
        let is_vacant = |table: usize| {
            let is_inside = base <= table && table + span <= self.mapping.range().end;
            let is_taken = |index| slots.used.get(index).is_some_and(|it: &Slot| it.is_taken);
            let index_of = |address: usize| (address - base) / self.stride;
            is_inside && !(index_of(table)..=index_of(table + span - 1)).any(is_taken)
        };
        let (first, last) = (start / span * span, (start + self.stride - 1) / span * span);
        let from = if is_vacant(first) {
            first
        } else {
            first + span
        };
        let to = if is_vacant(last) { last + span } else { last };
        if from < to {
            // SAFETY: every slot in the range is vacant, and the lock keeps it so.
            unsafe { memory::discard(from..to) };
        }
    }

    fn slot_start(&self, index: usize) -> usize {
        self.mapping.range().start + index * self.stride
    }

    /// How many slots it has.
    pub(super) fn capacity(&self) -> usize {
        self.mapping.range().len() / self.stride
    }

    #[inline]
    fn reserved_area(&self, slot_start: usize) -> Range<usize> {
        let start = slot_start + self.guard_size + self.stack_size;
        start..start + self.reserved_size
    }

    /// How many of its slots have a `Stack`.
    pub(super) fn stacks(&self) -> usize {
        let slots = self.slots.lock();
        slots.used.len() - slots.vacant.len()
    }

    pub(super) fn mapping(&self) -> &Mapping {
        &self.mapping
    }
}

/// Maps `len` bytes, unless that would leave the program's allocator nothing.
fn map(len: usize) -> io::Result<Mapping> {
    const SPARE_BYTES: usize = 64 << 20;
    let mapping = Mapping::new(len).and_then(|mapping| {
        if memory::is_address_space_scarce() {
            Mapping::new(SPARE_BYTES)?;
        }
        Ok(mapping)
    });
    mapping.map_err(|error| {
        let message = format!(
            "could not map {len} bytes for stacks ({error}); the limit is `ulimit -v`, \
             `ulimit -l`, vm.max_map_count or vm.overcommit_memory"
        );
        io::Error::new(error.kind(), message)
    })
}

/// Sole ownership of one slot of a slab. Dropping it gives the memory back.
pub(crate) struct Stack {
    slab: Arc<Slab>,
    /// The lowest address of its slot, where the guard begins.
    start: usize,
    #[cfg_attr(not(tls_blocks), expect(dead_code))]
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

    #[cfg(tls_blocks)]
    pub(crate) fn mark_used(&mut self) {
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
        self.slab.vacate(self.start);
    }
}

/// Calls `visit` with the reserved area of every stack in the process. The area stays mapped
/// during the call, even if its stack is dropped meanwhile.
#[cfg(tls_blocks)]
pub(crate) fn for_each_reserved_area(mut visit: impl FnMut(Range<usize>)) {
    let slabs: Vec<_> = ALL_SLABS.lock().iter().filter_map(Weak::upgrade).collect();
    for slab in slabs.iter().filter(|slab| slab.reserved_size > 0) {
        for (index, slot) in slab.slots.lock().used.iter().enumerate() {
            if slot.is_taken {
                visit(slab.reserved_area(slab.slot_start(index)));
            }
        }
    }
}
