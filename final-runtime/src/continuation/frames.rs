//! A suspended continuation's frames, seen from outside: where they end, and what they are.

use std::ops::Range;

use corosensei::Coroutine;

use super::{Continuation, Footing, Top};
use crate::sys::memory;
use crate::sys::registers::Registers;

/// The frames this close to the yielder are corosensei's, and lead off the stack.
const ROOT_FRAMES: usize = 128;

impl Continuation {
    /// The addresses that it needs kept, unless it suspended from some other library's
    /// stack. This reads nothing from the stack itself.
    pub(super) fn live_frames(&self) -> Option<Range<usize>> {
        const WORDS: usize = size_of::<Coroutine<(), (), (), Top>>() / size_of::<usize>();
        let bounds = self.stack().bounds();
        let innermost = self.suspended_at?.get();
        // corosensei keeps the saved stack pointer in a private field. Of its fields,
        // that is the lowest that points into the stack.
        // SAFETY: in the pinned version each field is one word, so there is no padding to
        // read. A test holds this.
        let words: [usize; WORDS] = unsafe { std::mem::transmute_copy(&self.coroutine) };
        let saved = words
            .into_iter()
            .filter(|word| bounds.contains(word))
            .min()?;
        (bounds.contains(&innermost) && saved <= innermost).then_some(saved..self.stack().top())
    }

    /// As `live_frames`, if its frames are sure to be on the stack.
    fn own_live_frames(&self) -> Option<Range<usize>> {
        matches!(*self.footing, Footing::Own(_)).then(|| self.live_frames())?
    }

    /// The return addresses on its stack, innermost first. Nothing of it is run.
    pub(crate) fn backtrace(&self) -> Vec<usize> {
        let (Some(live), Some(exit)) = (self.own_live_frames(), self.exit) else {
            return Vec::new();
        };
        // SAFETY: the live frames begin at the saved stack pointer, and the stack is its own.
        let registers = unsafe { Registers::saved_at(live.start) };
        let bounds = self.stack().bounds();
        let own_frames = registers.stack..exit.addr().get() - ROOT_FRAMES;
        let mut addresses = Vec::new();
        let mut visit = |frame: &backtrace::Frame| {
            let is_own = own_frames.contains(&frame.sp().addr());
            addresses.extend(is_own.then(|| frame.ip().addr()));
            // The walk begins with the caller's own frames.
            is_own || addresses.is_empty() && !bounds.contains(&frame.sp().addr())
        };
        // SAFETY: the borrow keeps the continuation suspended, and the walk stops at
        // its root. The system's unwinder may be used by several threads at once.
        unsafe { registers.call_from_there(&mut || backtrace::trace_unsynchronized(&mut visit)) };
        addresses
    }

    /// Gives back the pages that calls since returned have left below the
    /// deepest frame.
    pub(crate) fn discard_dead_pages(&mut self) {
        let Some(live) = self.own_live_frames() else {
            return;
        };
        let dead = self.stack().bounds().start..live.start - live.start % memory::page_size();
        if !dead.is_empty() {
            // SAFETY: `&mut self` shows that the body is suspended, and a stack
            // holds nothing below its saved pointer.
            unsafe { memory::discard(dead) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::continuation::Progress;
    use crate::continuation::tests::{continuation, suspend};

    #[test]
    fn nothing_live_lies_below_the_live_frames() {
        assert_eq!(
            size_of::<Coroutine<(), (), (), Top>>(),
            4 * size_of::<usize>()
        );
        let mut continuation = continuation(|| assert!(suspend()));
        assert_eq!(continuation.run(), Progress::Suspended);
        let dead = continuation.stack().bounds().start..continuation.live_frames().unwrap().start;
        let start = std::ptr::with_exposed_provenance_mut::<u8>(dead.start);
        // SAFETY: the range is in the stack; that it is dead is what is tested.
        unsafe { start.write_bytes(0xAA, dead.len()) };
        assert_eq!(continuation.run(), Progress::Ended);
        continuation.into_footing();
    }
}
