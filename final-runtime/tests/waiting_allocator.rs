//! A global allocator that uses futexes, as one with a `std::sync::Mutex` does. The runtime
//! allocates while it makes its table of futexes, and while it has part of that table locked.

#![cfg(intercept)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::mpsc;
use std::time::Duration;

use final_runtime as vt;

static WORD: AtomicU32 = AtomicU32::new(0);

thread_local!(static BEFORE_ALLOCATION: Cell<fn()> = const { Cell::new(|| ()) });

struct Hooked;

// SAFETY: each call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Hooked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BEFORE_ALLOCATION.get()();
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Hooked = Hooked;

/// A wait lasts for a millisecond at most.
fn futex(operation: c_int, value: u32) {
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    let timeout = libc::timespec {
        tv_sec: 0,
        tv_nsec: 1_000_000,
    };
    // SAFETY: the pointers are to a static and a live local.
    unsafe { libc::syscall(libc::SYS_futex, &WORD, operation, value, &timeout) };
}

/// A virtual thread waits on the futex, and each of its allocations meanwhile calls `hook`.
fn wait_with(hook: fn()) {
    let (done, result) = mpsc::channel();
    vt::spawn(move || {
        BEFORE_ALLOCATION.set(hook);
        futex(libc::FUTEX_WAIT, 0);
        BEFORE_ALLOCATION.set(|| ());
        done.send(())
    });
    assert_eq!(result.recv_timeout(Duration::from_secs(120)), Ok(()));
}

/// This is one test, because only the first wait in a process makes the table.
#[test]
fn an_allocator_may_use_a_futex_while_its_thread_begins_to_wait_on_one() {
    wait_with(|| futex(libc::FUTEX_WAIT, 1));
    // `PerCarrier` runs an allocator in this way.
    wait_with(|| vt::on_carrier(|| futex(libc::FUTEX_WAKE, 1)));
}
