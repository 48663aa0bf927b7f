//! Chapter 4's tests, and the earlier ones on its runtime.

use ch04_poller as vt;

mod sockets;

#[path = "../../../ch03-virtual-threads/tests/chapter/fifo.rs"]
mod fifo;
#[path = "../../../ch03-virtual-threads/tests/chapter/threads.rs"]
mod threads;

fn run<T: Send + 'static>(root: impl FnOnce() -> T + Send + 'static) -> T {
    chapter_support::must_finish(|| vt::run(root))
}
