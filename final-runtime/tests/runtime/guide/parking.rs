use final_runtime as vt;

use crate::harness::{ordinary_only, run_on};

#[test]
fn a_deadline_ends_a_read_of_std() {
    ordinary_only!();
    let listing = || -> std::io::Result<()> {
        // ANCHOR: deadline
        use std::io::Read;
        use std::time::Duration;

        let (mut silent, _peer) = std::os::unix::net::UnixStream::pair()?;
        let read = vt::timeout(Duration::from_millis(10), || silent.read(&mut [0]));
        assert!(vt::is_cancelled(&read.unwrap_err()));
        // ANCHOR_END: deadline
        Ok(())
    };
    run_on(1, listing).unwrap();
}

#[test]
fn an_adopted_thread_is_virtual() {
    ordinary_only!();
    run_on(1, || {
        // ANCHOR: adopt
        let thread = vt::adopt(|| std::thread::spawn(vt::is_virtual));
        assert!(thread.join().unwrap());
        // ANCHOR_END: adopt
    });
}
