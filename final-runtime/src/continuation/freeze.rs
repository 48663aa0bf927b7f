//! Freeze and thaw: compact threads take turns on a carrier's run stack.
//!
//! ```text
//!   run stack                 heap
//!   +-----------+ base        +----------+  +----------+
//!   | occupant's|             | frames   |  | frames   |
//!   | frames    |             | of A     |  | of B     |
//!   +-----------+             +----------+  +----------+
//!   |           |
//! ```
//!
//! A suspended thread's frames stay where they are until another thread needs the
//! stack. Only then are they copied to the heap. They are copied back to the very same
//! addresses, so the pointers in them, which Rust cannot find, need no correcting.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use super::Continuation;
use crate::stack::{Stack, StackPool};

type Frames = Box<[MaybeUninit<u8>]>;

/// One carrier's run stacks and frozen frames. Threads are known by their slots.
#[derive(Default)]
pub(crate) struct Freezer {
    /// One for each stack size in use, which is nearly always one.
    run_stacks: Vec<RunStack>,
    /// The occupant's entry is stale, and is kept to save an allocation.
    frozen: Vec<Frames>,
    pub(crate) bytes_frozen: u64,
    pub(crate) bytes_thawed: u64,
}

struct RunStack {
    stack: Arc<Stack>,
    /// The suspended thread whose frames are on it, and where.
    occupant: Option<(u32, Range<usize>)>,
}

impl Freezer {
    /// A vacant run stack for a new thread. Making a continuation writes to its stack.
    pub(crate) fn vacant_stack(&mut self, size: usize, pool: &StackPool) -> io::Result<Arc<Stack>> {
        let has_the_size = |run: &RunStack| run.stack.size() == pool.round(size);
        let index = match self.run_stacks.iter().position(has_the_size) {
            Some(index) => index,
            None => {
                let (stack, occupant) = (Arc::new(pool.take(size)?), None);
                self.run_stacks.push(RunStack { stack, occupant });
                self.run_stacks.len() - 1
            }
        };
        self.vacate(index);
        Ok(Arc::clone(&self.run_stacks[index].stack))
    }

    fn vacate(&mut self, index: usize) {
        let Some((slot, live)) = self.run_stacks[index].occupant.take() else {
            return;
        };
        let slot = slot as usize;
        if self.frozen.len() <= slot {
            self.frozen.resize_with(slot + 1, Frames::default);
        }
        let frames = &mut self.frozen[slot];
        if frames.len() != live.len() {
            *frames = Box::new_uninit_slice(live.len());
        }
        // SAFETY: `live` is in the run stack, whose occupant is suspended, and whose
        // spawner has promised that nothing else touches it meanwhile.
        unsafe {
            frames
                .as_mut_ptr()
                .copy_from_nonoverlapping(at(live.start), live.len())
        };
        self.bytes_frozen += live.len() as u64;
    }

    fn run_stack_of(&self, continuation: &Continuation) -> usize {
        let is_it = |run: &RunStack| std::ptr::eq(&*run.stack, continuation.stack());
        self.run_stacks
            .iter()
            .position(is_it)
            .expect("it was started here")
    }

    /// Puts a suspended thread's frames on its run stack, so that it can be run.
    pub(crate) fn thaw(&mut self, slot: u32, continuation: &Continuation) {
        let index = self.run_stack_of(continuation);
        let occupant = &mut self.run_stacks[index].occupant;
        if occupant
            .take_if(|(occupant, _)| *occupant == slot)
            .is_some()
        {
            return;
        }
        self.vacate(index);
        let frames = &self.frozen[slot as usize];
        let start = continuation.stack().top() - frames.len();
        // SAFETY: the stack is vacant, and these frames were copied from just there.
        unsafe { at(start).copy_from_nonoverlapping(frames.as_ptr(), frames.len()) };
        self.bytes_thawed += frames.len() as u64;
    }

    /// Follows each run that ends in a suspension.
    pub(crate) fn note_suspended(&mut self, slot: u32, continuation: &Continuation) {
        let live = continuation
            .live_frames()
            .expect("a compact thread parked on a nested stack");
        let index = self.run_stack_of(continuation);
        self.run_stacks[index].occupant = Some((slot, live));
    }

    pub(crate) fn note_ended(&mut self, slot: u32) {
        self.frozen.get_mut(slot as usize).map(std::mem::take);
    }

    /// Frees the run stacks that no thread uses, and the room that a burst has left.
    pub(crate) fn shrink(&mut self) {
        self.run_stacks
            .retain(|run| Arc::strong_count(&run.stack) > 1);
        while self.frozen.pop_if(|frames| frames.is_empty()).is_some() {}
        self.frozen.shrink_to_fit();
    }
}

fn at(address: usize) -> *mut MaybeUninit<u8> {
    std::ptr::with_exposed_provenance_mut(address)
}
