//! The workloads on tokio's multi-threaded runtime.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use race_rules::{self as rules, Heat, Job, Message, Outcome, Workload, http, wake};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn, spawn_blocking, yield_now};

fn main() -> Result<()> {
    let heat = Heat::enter()?;
    let runtime = Builder::new_multi_thread()
        .worker_threads(heat.carriers)
        .enable_all()
        .build()?;
    // The root is a task too: `block_on` alone would run it on a third thread.
    let start: fn(&Runtime, Job) -> JoinHandle<u64> = match heat.job.workload {
        Workload::Spawn => |on, job| on.spawn(spawn_and_join(job)),
        Workload::Yield => |on, job| on.spawn(on_each(job, move || yields(job))),
        Workload::PingPong => |on, job| on.spawn(on_each(job, move || ping_pong(job))),
        Workload::FanIn => |on, job| on.spawn(fan_in(job)),
        Workload::Mutex => |on, job| on.spawn(mutex(job)),
        Workload::Skynet => {
            |on, job| on.spawn(async move { skynet(0..job.threads).await.unwrap() })
        }
        Workload::Sleep => |on, job| on.spawn(on_each(job, move || sleeps(job))),
        Workload::Blocking => |on, job| on.spawn(on_each(job, move || blocking_calls(job))),
        Workload::Files => |on, job| on.spawn(on_each(job, move || files(job))),
        Workload::Echo => |on, job| on.spawn(async move { echo(job).await.unwrap() }),
        Workload::WakeIdle | Workload::WakeLoaded => {
            return heat.run(|job| wake_ups(&runtime, job));
        }
        Workload::Http100 | Workload::Http10k => {
            let listener = runtime.block_on(async { listen() })?;
            let address = listener.local_addr()?;
            runtime.spawn(accept(listener));
            return heat.run(|job| http::load(address, job));
        }
    };
    heat.run(|job| Ok(runtime.block_on(start(&runtime, job))?.into()))
}

async fn total(tasks: Vec<JoinHandle<u64>>) -> u64 {
    let mut sum = 0;
    for task in tasks {
        sum += task.await.unwrap();
    }
    sum
}

async fn on_each<F: Future<Output = u64> + Send + 'static>(job: Job, work: impl Fn() -> F) -> u64 {
    let tasks = (0..job.threads).map(|_| spawn(work())).collect();
    total(tasks).await
}

async fn spawn_and_join(job: Job) -> u64 {
    let mut sum = 0;
    for _ in 0..job.repeats {
        sum += total(
            (0..job.threads)
                .map(|index| spawn(async move { index }))
                .collect(),
        )
        .await;
    }
    sum
}

async fn yields(job: Job) -> u64 {
    let mut count = 0;
    for _ in 0..job.repeats {
        yield_now().await;
        count += 1;
    }
    count
}

async fn ping_pong(job: Job) -> u64 {
    let (ping, mut pinged) = mpsc::channel::<u64>(1);
    let (pong, mut ponged) = mpsc::channel(1);
    let partner = spawn(async move {
        while let Some(ball) = pinged.recv().await {
            pong.send(ball + 1).await.unwrap();
        }
    });
    let mut ball = 0;
    for _ in 0..job.repeats {
        ping.send(ball).await.unwrap();
        ball = ponged.recv().await.unwrap();
    }
    drop(ping);
    partner.await.unwrap();
    ball
}

async fn fan_in(job: Job) -> u64 {
    let (sender, mut receiver) = mpsc::channel(rules::FAN_IN_CAPACITY);
    for sender in std::iter::repeat_n(sender, job.threads as usize) {
        spawn(async move {
            for number in 0..job.repeats {
                sender.send(number).await.unwrap();
            }
        });
    }
    let (mut sum, mut batch) = (0, Vec::new());
    while receiver.recv_many(&mut batch, rules::FAN_IN_CAPACITY).await > 0 {
        sum += batch.drain(..).sum::<u64>();
    }
    sum
}

/// With std's lock, which tokio's docs advise when no `await` happens under it.
async fn mutex(job: Job) -> u64 {
    let counter = Arc::new(Mutex::new(0));
    let increments = || {
        let counter = Arc::clone(&counter);
        async move {
            (0..job.repeats).for_each(|_| *counter.lock().unwrap() += 1);
            0
        }
    };
    on_each(job, increments).await;
    *counter.lock().unwrap()
}

fn skynet(leaves: Range<u64>) -> JoinHandle<u64> {
    spawn(async move {
        if leaves.end - leaves.start == 1 {
            return leaves.start;
        }
        total(rules::branches(leaves).map(skynet).collect()).await
    })
}

async fn sleeps(job: Job) -> u64 {
    let start = Instant::now();
    for _ in 0..job.repeats {
        tokio::time::sleep(rules::NAP).await;
    }
    rules::naps_taken(start, job.repeats)
}

async fn blocking_calls(job: Job) -> u64 {
    let mut sum = 0;
    for number in 0..job.repeats {
        sum += spawn_blocking(move || number).await.unwrap();
    }
    sum
}

async fn files(job: Job) -> u64 {
    let mut intact = 0;
    for _ in 0..job.repeats {
        intact += u64::from(tokio::fs::read(rules::PAGE_PATH).await.unwrap() == rules::PAGE);
    }
    intact
}

async fn echo(job: Job) -> io::Result<u64> {
    let (listener, mut clients) = (listen()?, Vec::new());
    let address = listener.local_addr()?;
    for _ in 0..job.threads {
        let mut client = TcpStream::connect(address).await?;
        let (mut server, _) = listener.accept().await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        spawn(async move {
            // Room to spare: a short read tells tokio that the socket is drained.
            let mut buffer = [0; rules::ECHO_BUFFER];
            while let length @ 1.. = server.read(&mut buffer).await.unwrap() {
                server.write_all(&buffer[..length]).await.unwrap();
            }
        });
        clients.push(spawn(async move {
            let (mut intact, mut reply) = (0, [0; rules::ECHO_BUFFER]);
            for message in (0..job.repeats).map(rules::message) {
                client.write_all(&message).await.unwrap();
                let mut length = 0;
                while length < size_of::<Message>() {
                    let read = client.read(&mut reply[length..]).await.unwrap();
                    assert!(read > 0, "the server hung up");
                    length += read;
                }
                intact += u64::from(reply[..length] == message);
            }
            intact
        }));
    }
    Ok(total(clients).await)
}

fn wake_ups(runtime: &Runtime, job: Job) -> Result<Outcome> {
    let load = wake::Load::default();
    let busy = load.shares(job).into_iter().map(|load| {
        runtime.spawn(async move {
            while load.compute() {
                yield_now().await;
            }
            0
        })
    });
    let busy = busy.collect();
    let (sender, mut receiver) = mpsc::unbounded_channel::<Instant>();
    let delays = runtime.spawn(async move {
        let mut delays = Vec::new();
        while let Some(sent) = receiver.recv().await {
            delays.push(sent.elapsed());
        }
        delays
    });
    load.probe(job, move |now| sender.send(now).unwrap());
    runtime.block_on(total(busy));
    Ok(wake::outcome(runtime.block_on(delays)?))
}

/// A listener with the longest backlog that the system allows, as ours has.
fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(rules::LOOPBACK.parse().unwrap())?;
    socket.listen(i32::MAX as u32)
}

async fn accept(listener: TcpListener) {
    loop {
        spawn(serve(listener.accept().await.unwrap().0));
    }
}

async fn serve(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut session, mut buffer) = (http::Session::default(), [0; 1024]);
    while let length @ 1.. = stream.read(&mut buffer).await? {
        stream.write_all(session.answer(&buffer[..length])).await?;
    }
    Ok(())
}
