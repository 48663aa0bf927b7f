//! The workloads on `final-runtime`, with default settings and the safe `spawn`.

use std::io::{self, Read, Write};
use std::ops::DerefMut;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use final_runtime::net::{TcpListener, TcpStream};
use final_runtime::sync::{Mutex, mpsc};
use final_runtime::{Runtime, blocking, fs, sleep, spawn, yield_now};
use race_rules::blocking_style::{Calls, on_each, runner};
use race_rules::{self as rules, Heat, Job, Outcome, Workload, http, wake};

fn main() -> Result<()> {
    let heat = Heat::enter()?;
    let runtime = Runtime::builder().parallelism(heat.carriers).build()?;
    let workload: fn(Job) -> u64 = match heat.job.workload {
        Workload::Blocking => blocking_calls,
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
        shared => runner::<Ours>(shared).context("no such workload")?,
    };
    heat.run(|job| Ok(runtime.run(move || workload(job)).into()))
}

struct Ours;

impl Calls for Ours {
    type Counter = Mutex<u64>;
    type Stream = TcpStream;

    #[inline(always)]
    fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> T {
        let thread = spawn(work);
        move || thread.join().unwrap()
    }

    #[inline(always)]
    fn yield_now() {
        yield_now();
    }

    #[inline(always)]
    fn sleep(time: Duration) {
        sleep(time);
    }

    fn ping_pong_channel() -> (impl Fn(u64) + Send, impl Iterator<Item = u64> + Send) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (
            #[inline(always)]
            move |ball| sender.send(ball).unwrap(),
            receiver.into_iter(),
        )
    }

    fn fan_in_channel() -> (impl Fn(u64) + Clone + Send, impl Iterator<Item = u64>) {
        let (sender, receiver) = mpsc::sync_channel(rules::FAN_IN_CAPACITY);
        let send = move |number| sender.send(number).unwrap();
        (send, receiver.into_iter())
    }

    #[inline(always)]
    fn lock(counter: &Mutex<u64>) -> impl DerefMut<Target = u64> {
        counter.lock().unwrap()
    }

    fn read(path: &str) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn listen() -> impl Fn() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind(rules::LOOPBACK).unwrap();
        let address = listener.local_addr().unwrap();
        move || {
            let client = TcpStream::connect(address).unwrap();
            let (server, _) = listener.accept().unwrap();
            client.set_nodelay(true).unwrap();
            server.set_nodelay(true).unwrap();
            (client, server)
        }
    }
}

fn blocking_calls(job: Job) -> u64 {
    on_each::<Ours>(job, move || {
        (0..job.repeats)
            .map(|number| blocking(move || number))
            .sum()
    })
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
