//! A global allocator is a user's code that runs inside the runtime's critical sections. It has a
//! test program to itself, because a program has only one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::mpsc;
use std::time::Duration;

use final_runtime as vt;

/// It yields, as an allocator with a spin lock does.
struct Yielding;

// SAFETY: each call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Yielding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if vt::is_virtual() {
            vt::yield_now();
        }
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Yielding = Yielding;

fn leaves(depth: u32) -> u32 {
    let branch = |_| vt::spawn(move || leaves(depth - 1));
    match depth {
        0 => 1,
        _ => Vec::from_iter((0..4).map(branch))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum(),
    }
}

#[test]
fn an_allocator_may_yield_while_a_thread_spawns_and_joins() {
    let (done, result) = mpsc::channel();
    vt::spawn(move || done.send(leaves(4)));
    assert_eq!(result.recv_timeout(Duration::from_secs(120)), Ok(256));
}
