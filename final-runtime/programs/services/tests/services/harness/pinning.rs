//! Runs a program so that a call which fails to park will show, and looks for one.

use std::process::Command;

/// One of the programs, with one carrier, which any call that failed to park would hold.
///
/// Several carriers also meet at the allocator's locks, and at std's lock for backtraces.
/// If a loaded machine suspends the holder, the other is pinned through no fault of ours.
pub(crate) fn program(path: &str) -> Command {
    let mut program = Command::new(path);
    program.env("VT_PARALLELISM", "1");
    program.env("RUST_LIB_BACKTRACE", "0");
    // A debug build's TLS handshake must fit the default stack.
    program.env_remove("VT_STACK_SIZE");
    program
}

/// Fails if the log has a pinned event that the program is to blame for.
///
/// An overloaded machine can hold any line for 20 ms, in a page fault or behind a lock
/// whose holder it has suspended. It does not make a carrier wait for a peer.
#[track_caller]
pub(crate) fn assert_nothing_blocked(log: &str) {
    const CALLS: [&str; 10] = [
        "read", "recv", "write", "send", "accept", "connect", "poll", "ppoll", "epoll", "wait",
    ];
    let waited_in = |call| log.contains(&format!("blocked in the system call {call}"));
    assert!(log.contains("pinned events: "), "{log}");
    assert!(!CALLS.into_iter().any(waited_in), "{log}");
    assert!(!log.contains("waiting while pinned"), "{log}");
}

#[test]
#[should_panic = "recvfrom"]
fn a_wait_for_a_peer_is_blamed_on_the_program() {
    let cause = final_runtime::diagnostics::Cause::SystemCall {
        name: Some("recvfrom"),
    };
    assert_nothing_blocked(&format!("{cause}\npinned events: 1"));
}
