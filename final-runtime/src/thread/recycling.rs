//! A carrier keeps the memory of records that have been freed, for the next spawns.
//!
//! A burst of threads overflows the allocator's own small cache. glibc then gives the
//! pages back at the end of each burst, and faults them in again at the next.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

/// Blocks are sorted by size in steps of this, which is also their alignment.
const STEP: usize = 8;
const LARGEST_BLOCK: usize = 512;
const KEPT_BYTES: usize = 1 << 20;

/// A free block holds the link to the next of its size.
type Link = Option<NonNull<u8>>;

struct Shelf {
    /// Zero except on a carrier, which is sure to empty its shelf before it exits.
    room: Cell<usize>,
    blocks: [Cell<Link>; LARGEST_BLOCK / STEP + 1],
}

thread_local! {
    static SHELF: Shelf = const {
        Shelf {
            room: Cell::new(0),
            blocks: [const { Cell::new(None) }; _],
        }
    };
}

impl Shelf {
    fn list_for(&self, layout: Layout) -> Option<&Cell<Link>> {
        self.blocks
            .get(layout.size() / STEP)
            .filter(|_| layout.align() == STEP)
    }

    fn pop(&self, layout: Layout) -> Link {
        let list = self.list_for(layout)?;
        let block = list.get()?;
        // SAFETY: `free` wrote the link, and nothing has used the block since.
        list.set(unsafe { block.cast::<Link>().read() });
        self.room.set(self.room.get() + layout.size());
        Some(block)
    }

    /// Threads tend to run in the order of their spawning. Were their records evenly spaced,
    /// the processor would fetch ahead, and keep taking those of another carrier's threads.
    #[inline(never)]
    fn restock(&self, layout: Layout) -> Link {
        const ORDER: [usize; 8] = [3, 0, 6, 1, 5, 7, 2, 4];
        if self.list_for(layout).is_none() || self.room.get() < ORDER.len() * layout.size() {
            return None;
        }
        let blocks = ORDER.map(|_| fresh(layout));
        for index in ORDER {
            // SAFETY: each block is new, has this layout, and comes once in `ORDER`.
            unsafe { free(blocks[index], layout) };
        }
        self.pop(layout)
    }
}

// These are not inlined, so that no caller keeps the shelf's address over a switch.

/// `layout` is a record's, so its size is a multiple of its alignment, and not zero.
#[inline(never)]
pub(super) fn allocate(layout: Layout) -> NonNull<u8> {
    SHELF
        .with(|shelf| shelf.pop(layout).or_else(|| shelf.restock(layout)))
        .unwrap_or_else(|| fresh(layout))
}

fn fresh(layout: Layout) -> NonNull<u8> {
    // SAFETY: a record's size is not zero.
    NonNull::new(unsafe { alloc::alloc(layout) })
        .unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

/// # Safety
/// `block` came from [`allocate`] with this layout, and is not used again.
#[inline(never)]
pub(super) unsafe fn free(block: NonNull<u8>, layout: Layout) {
    SHELF.with(|shelf| {
        match (
            shelf.list_for(layout),
            shelf.room.get().checked_sub(layout.size()),
        ) {
            (Some(list), Some(room)) => {
                // SAFETY: the block is free, and is large and aligned enough for a link.
                unsafe { block.cast::<Link>().write(list.replace(Some(block))) };
                shelf.room.set(room);
            }
            // SAFETY: every block began as an allocation with this very layout.
            _ => unsafe { alloc::dealloc(block.as_ptr(), layout) },
        }
    });
}

/// Empties the calling OS thread's shelf, and says whether it keeps blocks from now on.
#[inline(never)]
pub(crate) fn reset(keep: bool) {
    SHELF.with(|shelf| {
        for size in (STEP..=LARGEST_BLOCK).step_by(STEP) {
            let layout = Layout::from_size_align(size, STEP).expect("a small size");
            while let Some(block) = shelf.pop(layout) {
                // SAFETY: the blocks of a list were all allocated with its layout.
                unsafe { alloc::dealloc(block.as_ptr(), layout) };
            }
        }
        shelf.room.set(if keep { KEPT_BYTES } else { 0 });
    });
}
