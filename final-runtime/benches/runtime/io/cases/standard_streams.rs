//! Standard input, output and error, each connected to a pipe.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use super::io::{self, Read, Write};
use crate::io::case::{Case, STREAM, time};

pub(super) const CASES: &[Case] = &[
    ("stdin", STREAM, stdin),
    ("stdout", STREAM, |size, rounds| {
        print(size, rounds, 1, io::stdout)
    }),
    ("stderr", STREAM, |size, rounds| {
        print(size, rounds, 2, io::stderr)
    }),
];

fn stdin(size: usize, rounds: u64) -> Duration {
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || io::copy(&mut io::repeat(1), &mut writer));
    let mut buf = vec![0; size];
    redirected(0, reader, || {
        time(rounds, || io::stdin().read_exact(&mut buf))
    })
}

fn print<W: Write>(size: usize, rounds: u64, number: i32, stream: fn() -> W) -> Duration {
    let (mut reader, writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || io::copy(&mut reader, &mut io::sink()));
    let line = "x".repeat(size - 1);
    stream().flush().unwrap();
    redirected(number, writer, || {
        time(rounds, || writeln!(stream(), "{line}"))
    })
}

/// Calls `run` while `to` is the standard stream with that number.
fn redirected(number: i32, to: impl Into<OwnedFd>, run: impl FnOnce() -> Duration) -> Duration {
    let to = to.into();
    // SAFETY: the standard stream is open throughout, and `saved` is closed only here.
    unsafe {
        let saved = libc::dup(number);
        libc::dup2(to.as_raw_fd(), number);
        let time = run();
        libc::dup2(saved, number);
        libc::close(saved);
        time
    }
}
