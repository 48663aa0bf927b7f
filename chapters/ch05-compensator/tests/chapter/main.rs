//! Chapter 5's tests, and the earlier ones on its runtime.

use ch05_compensator as vt;

mod offloading;
mod pools;

#[path = "../../../ch03-virtual-threads/tests/chapter/fifo.rs"]
mod fifo;
#[path = "../../../ch04-poller/tests/chapter/sockets.rs"]
mod sockets;
#[path = "../../../ch03-virtual-threads/tests/chapter/threads.rs"]
mod threads;

fn run<T: Send + 'static>(root: impl FnOnce() -> T + Send + 'static) -> T {
    chapter_support::must_finish(|| vt::run(root))
}
