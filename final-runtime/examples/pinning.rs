//! Plants five faults that pin a carrier, and lets the watchdog find each.
//!
//! ```text
//! cargo run --example pinning
//! ```
//!
//! Each report names the line that is marked `planted` below. In your own program, set
//! `VT_TRACE_PINNED=full` to get the same reports. Bound threads have no carrier, and give none.

use std::hint::black_box;
use std::io::{self, Read};
use std::sync::Mutex;
use std::time::Duration;

use final_runtime as vt;
use vt::diagnostics::TracePinned;

const A_WHILE: Duration = Duration::from_millis(600);

fn main() -> io::Result<()> {
    let faults: [(&str, fn()); 5] = [
        ("sleeper", sleep_in_the_os),
        ("reader", read_a_std_pipe),
        ("locker", wait_for_a_std_mutex),
        ("cruncher", compute),
        ("pinner", park_while_pinned),
    ];
    for (name, fault) in faults {
        // Dropping a runtime waits for its last reports, which keeps them in order.
        let runtime = vt::Runtime::builder()
            .trace_pinned(TracePinned::Full)
            .build()?;
        let thread = vt::Builder::new()
            .name(name.into())
            .spawn_on(runtime.handle(), fault)?;
        thread.join().expect("the faults do not panic");
    }
    Ok(())
}

fn sleep_in_the_os() {
    std::thread::sleep(A_WHILE); // planted
    // An optimised build keeps no frame for a function that is in its last call.
    black_box(());
}

fn read_a_std_pipe() {
    let (mut reader, writer) = io::pipe().expect("a pipe");
    std::thread::spawn(move || {
        std::thread::sleep(A_WHILE);
        drop(writer);
    });
    let read = reader.read(&mut [0]); // planted
    assert_eq!(read.ok(), Some(0));
}

fn wait_for_a_std_mutex() {
    static LOCK: Mutex<()> = Mutex::new(());
    let (taken, is_taken) = vt::sync::mpsc::channel();
    std::thread::spawn(move || {
        let _guard = LOCK.lock();
        taken.send(()).expect("the locker waits");
        std::thread::sleep(A_WHILE);
    });
    is_taken.recv().expect("the holder sends");
    drop(LOCK.lock()); // planted
}

fn compute() {
    let mut left = 200_000_000u64;
    #[rustfmt::skip]
    while black_box(left) > 0 { left -= 1 }; // planted
}

fn park_while_pinned() {
    vt::pin(|| vt::sleep(A_WHILE)); // planted
}
