//! The workloads on may.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail};
use may::coroutine::{JoinHandle, sleep, yield_now};
use may::net::{TcpListener, TcpStream};
use may::sync::{Mutex, mpsc, spsc};
use race_rules::blocking_style::{echo_back, echo_trips, page_reads};
use race_rules::{self as rules, Heat, Job, Workload};

fn main() -> Result<()> {
    let heat = Heat::enter()?;
    // Stacks beyond the pool's capacity are mapped and unmapped each time.
    let stacks = (2 * heat.job.threads as usize).clamp(1_000, 20_000);
    may::config()
        .set_workers(heat.carriers)
        .set_pool_capacity(stacks);
    let workload: fn(Job) -> u64 = match heat.job.workload {
        Workload::Spawn => spawn_and_join,
        Workload::Yield => yields,
        Workload::PingPong => ping_pong,
        Workload::FanIn => fan_in,
        Workload::Mutex => mutex,
        Workload::Skynet => |job| skynet(0..job.threads),
        Workload::Sleep => sleeps,
        Workload::Files => files,
        Workload::Echo => echo,
        other => bail!("may does not enter {}", other.name()),
    };
    heat.run(|job| Ok(spawn(move || workload(job)).join().unwrap().into()))
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    // SAFETY: no workload keeps a thread-local across a switch, or needs more than a
    // few KiB of its 32 KiB stack.
    unsafe { may::coroutine::spawn(work) }
}

/// Starts all the coroutines, and then adds up their results.
fn total(threads: impl Iterator<Item = JoinHandle<u64>>) -> u64 {
    let threads: Vec<_> = threads.collect();
    threads
        .into_iter()
        .map(|thread| thread.join().unwrap())
        .sum()
}

fn on_each(job: Job, work: impl FnOnce() -> u64 + Clone + Send + 'static) -> u64 {
    total((0..job.threads).map(|_| spawn(work.clone())))
}

fn spawn_and_join(job: Job) -> u64 {
    let batch = |_| total((0..job.threads).map(|index| spawn(move || index)));
    (0..job.repeats).map(batch).sum()
}

fn yields(job: Job) -> u64 {
    on_each(job, move || {
        (0..job.repeats).fold(0, |count, _| {
            yield_now();
            count + 1
        })
    })
}

fn ping_pong(job: Job) -> u64 {
    on_each(job, move || {
        let (ping, pinged) = spsc::channel();
        let (pong, ponged) = spsc::channel();
        let partner = spawn(move || {
            pinged
                .iter()
                .for_each(|ball: u64| pong.send(ball + 1).unwrap())
        });
        let ball = (0..job.repeats).fold(0, |ball, _| {
            ping.send(ball).unwrap();
            ponged.recv().unwrap()
        });
        drop(ping);
        partner.join().unwrap();
        ball
    })
}

fn fan_in(job: Job) -> u64 {
    let (sender, receiver) = mpsc::channel();
    for sender in std::iter::repeat_n(sender, job.threads as usize) {
        spawn(move || (0..job.repeats).for_each(|number| sender.send(number).unwrap()));
    }
    receiver.iter().sum()
}

fn mutex(job: Job) -> u64 {
    let counter = Arc::new(Mutex::new(0));
    let shared = Arc::clone(&counter);
    on_each(job, move || {
        (0..job.repeats).for_each(|_| *shared.lock().unwrap() += 1);
        0
    });
    *counter.lock().unwrap()
}

fn skynet(leaves: Range<u64>) -> u64 {
    if leaves.end - leaves.start == 1 {
        return leaves.start;
    }
    total(rules::branches(leaves).map(|branch| spawn(move || skynet(branch))))
}

fn sleeps(job: Job) -> u64 {
    on_each(job, move || {
        let start = Instant::now();
        (0..job.repeats).for_each(|_| sleep(rules::NAP));
        rules::naps_taken(start, job.repeats)
    })
}

fn files(job: Job) -> u64 {
    on_each(job, move || {
        page_reads(job.repeats, || std::fs::read(rules::PAGE_PATH))
    })
}

fn echo(job: Job) -> u64 {
    let listener = TcpListener::bind(rules::LOOPBACK).unwrap();
    let address = listener.local_addr().unwrap();
    total((0..job.threads).map(|_| {
        let client = TcpStream::connect(address).unwrap();
        let (server, _) = listener.accept().unwrap();
        client.set_nodelay(true).unwrap();
        server.set_nodelay(true).unwrap();
        spawn(move || echo_back(server));
        spawn(move || echo_trips(client, job.repeats))
    }))
}
