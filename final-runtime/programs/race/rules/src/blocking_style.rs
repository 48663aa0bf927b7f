//! The timed workloads, for any runtime with std's blocking style.

use std::io::{self, Read, Write};
use std::ops::{DerefMut, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{
    ECHO_BUFFER, Job, Message, NAP, PAGE, PAGE_PATH, Workload, branches, message, naps_taken,
};

/// The calls that a contestant makes in its own way. A call that fails panics.
///
/// The short ones must be inlined. A frame that spans a switch costs a mispredicted return,
/// which would be the race's and not the contestant's.
pub trait Calls: 'static {
    /// A number under a lock.
    type Counter: Default + Send + Sync;
    /// One end of a TCP connection.
    type Stream: Read + Write + Send;

    /// Starts a thread. Calling the result joins it, and dropping the result detaches it.
    fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> T;
    /// Lets other threads run.
    fn yield_now();
    /// Parks for at least `time`.
    fn sleep(time: Duration);
    /// The two ends of a channel that has one message in flight.
    fn ping_pong_channel() -> (impl Fn(u64) + Send, impl Iterator<Item = u64> + Send);
    /// The two ends of a channel that has many senders.
    fn fan_in_channel() -> (impl Fn(u64) + Clone + Send, impl Iterator<Item = u64>);
    /// Takes the counter's lock.
    fn lock(counter: &Self::Counter) -> impl DerefMut<Target = u64>;
    /// Reads a whole file.
    fn read(path: &str) -> io::Result<Vec<u8>>;
    /// Listens on loopback. Each call of the result gives a new client and its server,
    /// both with `TCP_NODELAY`.
    fn listen() -> impl Fn() -> (Self::Stream, Self::Stream);
}

/// What runs `workload`, unless it needs more than [`Calls`].
pub fn runner<C: Calls>(workload: Workload) -> Option<fn(Job) -> u64> {
    Some(match workload {
        Workload::Spawn => spawn_and_join::<C>,
        Workload::Yield => yields::<C>,
        Workload::PingPong => ping_pong::<C>,
        Workload::FanIn => fan_in::<C>,
        Workload::Mutex => mutex::<C>,
        Workload::Skynet => |job| skynet::<C>(0..job.threads),
        Workload::Sleep => sleeps::<C>,
        Workload::Files => files::<C>,
        Workload::Echo => echo::<C>,
        _ => return None,
    })
}

/// Starts all the threads, and then adds up their results.
fn total(threads: impl Iterator<Item = impl FnOnce() -> u64>) -> u64 {
    let threads: Vec<_> = threads.collect();
    threads.into_iter().map(|join| join()).sum()
}

/// Runs `work` on each of the job's threads, and adds up their results.
pub fn on_each<C: Calls>(job: Job, work: impl FnOnce() -> u64 + Clone + Send + 'static) -> u64 {
    total((0..job.threads).map(|_| C::spawn(work.clone())))
}

fn spawn_and_join<C: Calls>(job: Job) -> u64 {
    let batch = |_| total((0..job.threads).map(|index| C::spawn(move || index)));
    (0..job.repeats).map(batch).sum()
}

fn yields<C: Calls>(job: Job) -> u64 {
    on_each::<C>(job, move || {
        (0..job.repeats).fold(0, |count, _| {
            C::yield_now();
            count + 1
        })
    })
}

fn ping_pong<C: Calls>(job: Job) -> u64 {
    on_each::<C>(job, move || {
        let (ping, pinged) = C::ping_pong_channel();
        let (pong, mut ponged) = C::ping_pong_channel();
        let join_partner = C::spawn(move || pinged.for_each(|ball| pong(ball + 1)));
        let ball = (0..job.repeats).fold(0, |ball, _| {
            ping(ball);
            ponged.next().expect("the ball")
        });
        drop(ping);
        join_partner();
        ball
    })
}

fn fan_in<C: Calls>(job: Job) -> u64 {
    let (send, numbers) = C::fan_in_channel();
    for send in std::iter::repeat_n(send, job.threads as usize) {
        drop(C::spawn(move || (0..job.repeats).for_each(send)));
    }
    numbers.sum()
}

fn mutex<C: Calls>(job: Job) -> u64 {
    let counter = Arc::<C::Counter>::default();
    let shared = Arc::clone(&counter);
    on_each::<C>(job, move || {
        (0..job.repeats).for_each(|_| *C::lock(&shared) += 1);
        0
    });
    *C::lock(&counter)
}

fn skynet<C: Calls>(leaves: Range<u64>) -> u64 {
    if leaves.end - leaves.start == 1 {
        return leaves.start;
    }
    total(branches(leaves).map(|branch| C::spawn(move || skynet::<C>(branch))))
}

fn sleeps<C: Calls>(job: Job) -> u64 {
    on_each::<C>(job, move || {
        let start = Instant::now();
        (0..job.repeats).for_each(|_| C::sleep(NAP));
        naps_taken(start, job.repeats)
    })
}

fn files<C: Calls>(job: Job) -> u64 {
    on_each::<C>(job, move || {
        let intact = (0..job.repeats).filter(|_| C::read(PAGE_PATH).expect("the page") == PAGE);
        intact.count() as u64
    })
}

fn echo<C: Calls>(job: Job) -> u64 {
    let connect = C::listen();
    total((0..job.threads).map(|_| {
        let (client, server) = connect();
        drop(C::spawn(move || echo_back(server)));
        C::spawn(move || echo_trips(client, job.repeats))
    }))
}

/// The server's end of an `echo` connection.
fn echo_back(mut stream: impl Read + Write) {
    let mut buffer = [0; ECHO_BUFFER];
    while let length @ 1.. = stream.read(&mut buffer).expect("a read") {
        stream.write_all(&buffer[..length]).expect("a write");
    }
}

/// The client's end, which counts the messages that come back intact.
fn echo_trips(mut stream: impl Read + Write, trips: u64) -> u64 {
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
