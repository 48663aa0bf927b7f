//! Plants five faults that pin a carrier, and lets the watchdog find each.
//!
//! ```text
//! cargo run --example pinning
//! ```
//!
//! Each report names the line that is marked `planted` below. In your own program, set
//! `VT_TRACE_PINNED=full` to get the same reports. Bound threads have no carrier, and give none.

use std::hint::black_box;
use std::io;
use std::time::Duration;

use final_runtime as vt;
use vt::diagnostics::TracePinned;

const A_WHILE: Duration = Duration::from_millis(600);

/// This stands for a mutex inside a C library.
static mut C_MUTEX: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;

fn main() -> io::Result<()> {
    let faults: [(&str, fn()); 5] = [
        ("holder", sleep_holding_a_c_mutex),
        ("locker", wait_for_a_c_mutex),
        ("caller", make_a_raw_system_call),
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

fn with_c_mutex(f: impl FnOnce()) {
    // SAFETY: the mutex is initialised, and only libc touches it.
    unsafe { libc::pthread_mutex_lock(&raw mut C_MUTEX) }; // planted
    f();
    // SAFETY: this thread has locked it.
    unsafe { libc::pthread_mutex_unlock(&raw mut C_MUTEX) };
}

fn sleep_holding_a_c_mutex() {
    with_c_mutex(|| std::thread::sleep(A_WHILE)); // planted
}

fn wait_for_a_c_mutex() {
    let (taken, is_taken) = vt::sync::mpsc::channel();
    std::thread::spawn(move || {
        with_c_mutex(|| {
            taken.send(()).expect("the locker waits");
            std::thread::sleep(A_WHILE);
        });
    });
    is_taken.recv().expect("the holder sends");
    with_c_mutex(|| ());
}

/// On Linux, rustix calls the kernel without libc.
fn make_a_raw_system_call() {
    let time = A_WHILE.try_into().expect("a short time");
    let _ = rustix::thread::nanosleep(&time); // planted
    // An optimised build keeps no frame for a function that is in its last call.
    black_box(());
}

fn compute() {
    let mut left = 200_000_000u64;
    #[rustfmt::skip]
    while black_box(left) > 0 { left -= 1 }; // planted
}

fn park_while_pinned() {
    vt::pin(|| vt::sleep(A_WHILE)); // planted
}
