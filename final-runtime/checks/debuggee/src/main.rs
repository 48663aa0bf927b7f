//! Parks threads of each sort, and then calls [`inspect_here`], where gdb has a breakpoint.
//!
//! `ci/src/gdb.rs` has what gdb must print. It finds each line by the comment at its end.

use std::net::TcpListener;
use std::time::Duration;

use final_runtime as vt;

fn serve(listener: &TcpListener) {
    drop(listener.accept()); // [accept]
}

fn nap() {
    vt::sleep(Duration::from_secs(3600)); // [sleep]
}

/// It is inlined, so that gdb's innermost frame is not a real one.
#[inline(always)]
fn inspect_here() {
    std::hint::black_box(std::process::id());
}

fn main() -> std::io::Result<()> {
    let listener = &*Box::leak(Box::new(TcpListener::bind("127.0.0.1:0")?));
    for number in 0..3 {
        let named = vt::Builder::new().name(format!("client-{number}"));
        named.spawn(|| serve(listener))?; // [serve]
    }
    // SAFETY: no address on its stack leaves the thread.
    unsafe { vt::Builder::new().spawn_compact(nap) }?;
    let second = vt::Runtime::builder().parallelism(1).build()?;
    second.spawn(nap);
    while (
        vt::metrics().parked_threads,
        second.metrics().parked_threads,
    ) != (4, 1)
    {
        std::thread::sleep(Duration::from_millis(1));
    }
    // The thread that reaches the breakpoint is running, so it is not listed.
    second.run(|| {
        std::hint::black_box(std::process::id());
        inspect_here();
    });
    std::process::exit(0)
}
