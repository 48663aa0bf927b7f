//! Chapter 5's demo.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use ch05_compensator as vt;
use chapter_support::Output::{Csv, Exact, Timed, Trace, Varies};
use chapter_support::{compute_for, nanos_per_call, play};
use tempfile::TempDir;
use vt::spare::{self, Task};
use vt::trace::{self, Event};

fn main() -> ExitCode {
    play(&[
        ("stall", Exact, || read_beside_a_neighbour(std::fs::read)),
        ("epoll", Varies, epoll),
        ("offload", Timed, || read_beside_a_neighbour(vt::fs::read)),
        ("dns", Exact, dns),
        ("spare", Timed, spare),
        ("file-sizes", Csv, file_sizes),
        ("trace-before", Trace, || story(std::fs::read)),
        ("trace", Trace, || story(vt::fs::read)),
    ])
}

// ANCHOR: slow_file
/// A path that takes `delay` to read. A named pipe stands in for a slow disk.
fn slow_file(delay: Duration) -> (TempDir, PathBuf) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("slow");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let disk = path.clone();
    std::thread::spawn(move || {
        // Opening waits for the reader, so the delay starts when the read does.
        let mut pipe = std::fs::File::create(disk).unwrap();
        std::thread::sleep(delay);
        io::Write::write_all(&mut pipe, b"hello").unwrap();
    });
    (directory, path)
}
// ANCHOR_END: slow_file

// ANCHOR: stall
/// Either `std::fs::read` or `vt::fs::read`.
type ReadFile = fn(PathBuf) -> io::Result<Vec<u8>>;

fn read_beside_a_neighbour(read: ReadFile) {
    let (_directory, path) = slow_file(Duration::from_millis(500));
    vt::run(move || {
        vt::spawn(move || {
            println!("reader:    reading a slow file");
            println!("reader:    got {} bytes", read(path).unwrap().len());
        });
        vt::spawn(|| (1..=3).for_each(|step| println!("neighbour: step {step}")));
    });
}
// ANCHOR_END: stall

// ANCHOR: epoll
/// Linux refuses outright. macOS agrees, but "ready" does not mean "in memory".
fn epoll() {
    match vt::Pollable::new(tempfile::tempfile().unwrap()) {
        Ok(_) => println!("the poller took a regular file, but cannot wait for a disk"),
        Err(error) => println!("the poller refused a regular file: {error}"),
    }
}
// ANCHOR_END: epoll

// ANCHOR: dns
fn dns() {
    let addresses = vt::run(|| vt::dns::lookup("localhost", 80)).unwrap();
    let first = addresses.into_iter().find(SocketAddr::is_ipv4);
    println!("localhost is {}", first.expect("localhost has no IPv4 address"));
}
// ANCHOR_END: dns

// ANCHOR: spare
fn spare() {
    fn say(text: &str) {
        println!("{}: {text}", std::thread::current().name().unwrap());
    }
    let (_directory, path) = slow_file(Duration::from_millis(500));
    let reader: Task = Box::new(|carrier| {
        say("reader blocks in a slow file");
        carrier.compensate(|| std::fs::read(path)).unwrap();
        say("reader is done");
    });
    let neighbour: Task = Box::new(|_| say("neighbour runs meanwhile"));
    println!("carriers started: {}", spare::run(vec![reader, neighbour], 256));
}
// ANCHOR_END: spare

// ANCHOR: file_sizes
/// What the trip to the pool adds to reading a file that is in the page cache.
fn file_sizes() {
    fn micros(read: ReadFile, path: &Path) -> f64 {
        nanos_per_call(40, || drop(read(path.to_owned()).unwrap())) / 1e3
    }
    vt::run(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        println!("file_bytes,inline_us,pool_us");
        for size in (8..=22).step_by(2).map(|power| 1_usize << power) {
            vt::fs::write(&file, vec![1; size]).unwrap();
            let inline = micros(std::fs::read, file.path());
            println!("{size},{inline:.1},{:.1}", micros(vt::fs::read, file.path()));
        }
    });
}
// ANCHOR_END: file_sizes

// ANCHOR: story
fn story(read: ReadFile) {
    let (_directory, path) = slow_file(Duration::from_millis(30));
    let root = move || {
        vt::spawn_named("reader", move || {
            trace::record("reader", Event::Note, "starts to read a slow file");
            read(path).unwrap();
            trace::record("reader", Event::Note, "has the file");
        });
        vt::spawn_named("neighbour", || {
            for _ in 0..2 {
                compute_for(Duration::from_millis(5));
                vt::yield_now();
            }
        });
    };
    trace::print(|| vt::run(root));
}
// ANCHOR_END: story
