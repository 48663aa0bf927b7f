//! The parts of workloads that read the same on any runtime with std's blocking style.

use std::io::{Read, Write};

use crate::{ECHO_BUFFER, Message, PAGE, message};

/// The server's end of an `echo` connection.
pub fn echo_back(mut stream: impl Read + Write) {
    let mut buffer = [0; ECHO_BUFFER];
    while let length @ 1.. = stream.read(&mut buffer).expect("a read") {
        stream.write_all(&buffer[..length]).expect("a write");
    }
}

/// The client's end, which counts the messages that come back intact.
pub fn echo_trips(mut stream: impl Read + Write, trips: u64) -> u64 {
    let mut reply = [0; ECHO_BUFFER];
    let intact = (0..trips).filter(|&trip| {
        stream.write_all(&message(trip)).expect("a write");
        let mut length = 0;
        while length < size_of::<Message>() {
            let read = stream.read(&mut reply[length..]).expect("a read");
            assert!(read > 0, "the server hung up");
            length += read;
        }
        reply[..length] == message(trip)
    });
    intact.count() as u64
}

/// Counts the calls of `read` that return the page intact.
pub fn page_reads(reads: u64, read: impl Fn() -> std::io::Result<Vec<u8>>) -> u64 {
    (0..reads)
        .filter(|_| read().expect("the page") == PAGE)
        .count() as u64
}
