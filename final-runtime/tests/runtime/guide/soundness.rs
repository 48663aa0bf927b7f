use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;

use crate::harness::{join_all, ordinary_only, run_on};

static BUFFERS: AtomicUsize = AtomicUsize::new(0);

fn new_buffer() -> RefCell<Vec<u8>> {
    BUFFERS.fetch_add(1, SeqCst);
    RefCell::new(Vec::with_capacity(1 << 20))
}

// ANCHOR: cache
thread_local!(static SCRATCH: RefCell<Vec<u8>> = new_buffer());

fn is_palindrome(text: &[u8]) -> bool {
    vt::on_carrier(|| {
        SCRATCH.with_borrow_mut(|reversed| {
            reversed.clear();
            reversed.extend(text.iter().rev());
            reversed == text
        })
    })
}
// ANCHOR_END: cache

#[test]
fn the_threads_of_a_carrier_share_one_cache() {
    ordinary_only!();
    let answers = run_on(1, || {
        join_all((0..4).map(|_| vt::spawn(|| is_palindrome(b"level"))))
    });
    assert_eq!((answers, BUFFERS.load(SeqCst)), (vec![true; 4], 1));
}
