//! The workloads on may.

use std::io;
use std::ops::DerefMut;
use std::time::Duration;

use anyhow::{Result, bail};
use may::coroutine::{sleep, yield_now};
use may::net::{TcpListener, TcpStream};
use may::sync::{Mutex, mpsc, spsc};
use race_rules::blocking_style::{Calls, runner};
use race_rules::{self as rules, Heat};

fn main() -> Result<()> {
    let heat = Heat::enter()?;
    // Stacks beyond the pool's capacity are mapped and unmapped each time.
    let stacks = (2 * heat.job.threads as usize).clamp(1_000, 20_000);
    may::config()
        .set_workers(heat.carriers)
        .set_pool_capacity(stacks);
    let Some(workload) = runner::<May>(heat.job.workload) else {
        bail!("may does not enter {}", heat.job.workload.name());
    };
    heat.run(|job| {
        let join = May::spawn(move || workload(job));
        Ok(join().into())
    })
}

struct May;

impl Calls for May {
    type Counter = Mutex<u64>;
    type Stream = TcpStream;

    #[inline(always)]
    fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> T {
        // SAFETY: no workload keeps a thread-local across a switch, or needs more than a
        // few KiB of its 32 KiB stack.
        let thread = unsafe { may::coroutine::spawn(work) };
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
        let (sender, receiver) = spsc::channel();
        (
            #[inline(always)]
            move |ball| sender.send(ball).unwrap(),
            receiver.into_iter(),
        )
    }

    fn fan_in_channel() -> (impl Fn(u64) + Clone + Send, impl Iterator<Item = u64>) {
        let (sender, receiver) = mpsc::channel();
        let send = move |number| sender.send(number).unwrap();
        (send, receiver.into_iter())
    }

    #[inline(always)]
    fn lock(counter: &Mutex<u64>) -> impl DerefMut<Target = u64> {
        counter.lock().unwrap()
    }

    fn read(path: &str) -> io::Result<Vec<u8>> {
        std::fs::read(path)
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
