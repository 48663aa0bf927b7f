//! Files and sockets to test on, and bytes to put through them.

use std::io::{self, Read, Write};
use std::process::Command;

use final_runtime::net::{TcpListener, TcpStream};

/// A new directory, on a disk if the build is.
pub(crate) fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub(crate) fn make_fifo(path: &std::path::Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

pub(crate) fn connected_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

pub(crate) fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

pub(crate) fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Writes until an error stops it.
pub(crate) fn fill(writer: &mut impl Write) -> io::Result<u64> {
    io::copy(&mut io::repeat(0), writer)
}

#[track_caller]
pub(crate) fn error_kind<T>(result: io::Result<T>) -> io::ErrorKind {
    result.map(drop).unwrap_err().kind()
}

/// Says why the calling test checks nothing. The test runner would hide an `eprintln!`.
#[cfg(target_os = "linux")]
pub(crate) fn say_skipped(reason: &str) {
    let _ = writeln!(io::stderr(), "SKIPPED: {reason}");
}
