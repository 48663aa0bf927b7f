//! The workloads on `final-runtime`, with default settings and the safe `spawn`.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use final_runtime::net::{TcpListener, TcpStream};
use final_runtime::sync::{Arc, Mutex, mpsc};
use final_runtime::{JoinHandle, Runtime, blocking, fs, sleep, spawn, yield_now};
use race_rules::blocking_style::{echo_back, echo_trips, page_reads};
use race_rules::{self as rules, Heat, Job, Outcome, Workload, http, wake};

fn main() -> Result<()> {
    let heat = Heat::enter()?;
    let runtime = Runtime::builder().parallelism(heat.carriers).build()?;
    let workload: fn(Job) -> u64 = match heat.job.workload {
        Workload::Spawn => spawn_and_join,
        Workload::Yield => yields,
        Workload::PingPong => ping_pong,
        Workload::FanIn => fan_in,
        Workload::Mutex => mutex,
        Workload::Skynet => |job| skynet(0..job.threads),
        Workload::Sleep => sleeps,
        Workload::Blocking => blocking_calls,
        Workload::Files => files,
        Workload::Echo => echo,
        Workload::WakeIdle | Workload::WakeLoaded => {
            return heat.run(|job| Ok(wake_ups(&runtime, job)));
        }
        Workload::Http100 | Workload::Http10k => {
            let listener = runtime.run(|| TcpListener::bind(rules::LOOPBACK))?;
            let address = listener.local_addr()?;
            runtime.spawn(move || accept(listener));
            heat.run(|job| http::load(address, job))?;
            // The acceptor never ends, so the runtime is not shut down.
            std::process::exit(0);
        }
    };
    heat.run(|job| Ok(runtime.run(move || workload(job)).into()))
}

/// Starts all the threads, and then adds up their results.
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
        let (ping, pinged) = mpsc::sync_channel(1);
        let (pong, ponged) = mpsc::sync_channel(1);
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
    let (sender, receiver) = mpsc::sync_channel(rules::FAN_IN_CAPACITY);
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

fn blocking_calls(job: Job) -> u64 {
    on_each(job, move || {
        (0..job.repeats)
            .map(|number| blocking(move || number))
            .sum()
    })
}

fn files(job: Job) -> u64 {
    on_each(job, move || {
        page_reads(job.repeats, || fs::read(rules::PAGE_PATH))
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

fn wake_ups(runtime: &Runtime, job: Job) -> Outcome {
    let load = wake::Load::default();
    let busy = load.shares(job).into_iter().map(|load| {
        runtime.spawn(move || {
            while load.compute() {
                yield_now();
            }
        })
    });
    let busy: Vec<_> = busy.collect();
    let (sender, receiver) = mpsc::channel::<Instant>();
    let delays = runtime.spawn(move || receiver.iter().map(|sent| sent.elapsed()).collect());
    load.probe(job, move |now| sender.send(now).unwrap());
    busy.into_iter().for_each(|thread| thread.join().unwrap());
    wake::outcome(delays.join().unwrap())
}

fn accept(listener: TcpListener) {
    for stream in listener.incoming() {
        let stream = stream.unwrap();
        // wrk ends by resetting its connections, and reports any earlier error itself.
        spawn(move || drop(serve(stream)));
    }
}

fn serve(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut session, mut buffer) = (http::Session::default(), [0; 1024]);
    while let length @ 1.. = stream.read(&mut buffer)? {
        stream.write_all(session.answer(&buffer[..length]))?;
    }
    Ok(())
}
