//! Counts what must happen exactly once.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use crate::totals::TOTALS;

/// More than any round makes.
const MOST_TOKENS: usize = 1 << 18;

// Relaxed, so that the counting hides no fault of the library's by ordering anything.
static MADE: AtomicUsize = AtomicUsize::new(0);
static DROPS: [AtomicU8; MOST_TOKENS] = [const { AtomicU8::new(0) }; MOST_TOKENS];

/// A value whose destructor is counted. It owns no memory, so a second drop is a failed
/// check and not a corrupt heap.
#[derive(Debug)]
pub(crate) struct Token(usize);

impl Token {
    pub(crate) fn new() -> Self {
        Self(MADE.fetch_add(1, Relaxed))
    }

    pub(crate) fn id(&self) -> usize {
        let drops = DROPS[self.0].load(Relaxed);
        assert_eq!(drops, 0, "token {} is used after its drop", self.0);
        self.0
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let earlier = DROPS[self.0].fetch_add(1, Relaxed);
        assert_eq!(earlier, 0, "token {} is dropped twice", self.0);
    }
}

/// Checks, once a round's threads are gone, that each of its tokens is too.
pub(crate) fn audit() {
    let made = MADE.swap(0, Relaxed);
    let drops = DROPS[..made].iter().map(|drops| drops.swap(0, Relaxed));
    let leaked = drops.filter(|&drops| drops == 0).count();
    assert_eq!(leaked, 0, "of {made} tokens, some were never dropped");
    TOTALS.destructors.add(made);
}

/// Checks that the same messages were received as were sent, in any order.
pub(crate) fn reconcile(mut sent: Vec<usize>, mut received: Vec<usize>) {
    sent.sort_unstable();
    received.sort_unstable();
    assert_eq!(sent, received, "a message was lost or repeated");
    TOTALS.messages.add(sent.len());
}

/// Checks that the same bytes were read as were written.
pub(crate) fn compare(written: &[u8], read: &[u8]) {
    assert_eq!(written.len(), read.len(), "bytes were lost or repeated");
    assert!(written == read, "bytes were changed");
    TOTALS.bytes.add(read.len());
}
