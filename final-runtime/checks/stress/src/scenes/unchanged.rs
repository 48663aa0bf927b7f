//! Ordinary threads that wait only through std, whose calls the runtime intercepts.
//!
//! If the OS refuses the runtime what it needs, such a call holds its carrier. A round may have
//! no spare carriers, so these scenes are left out of the rounds in which the OS refuses things.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::Duration;

use crate::actor::{Actor, Part};
use crate::fault::Fault;

fn play_together(
    actor: &mut Actor,
    parts: impl FnOnce() -> io::Result<Vec<Part<()>>>,
) -> io::Result<()> {
    if !matches!(actor.stage.fault, Fault::None | Fault::Signals) {
        return Ok(());
    }
    let threads = Vec::from_iter(parts()?.into_iter().map(|part| actor.spawn_on_stage(part)));
    threads
        .into_iter()
        .try_for_each(|thread| thread?.finish(actor))
}

/// Threads take turns in a fixed order, and sleep while they hold the lock.
pub(super) fn condvar(actor: &mut Actor) -> io::Result<()> {
    const ROUNDS: usize = 5;
    let (count, shared) = (
        actor.random.usize(2..6),
        Arc::new((Mutex::new(0), Condvar::new())),
    );
    let part = |place| -> Part<()> {
        let shared = Arc::clone(&shared);
        Box::new(move |actor| {
            for round in 0..ROUNDS {
                let mut turn = shared.0.lock().unwrap();
                while *turn != round * count + place {
                    let patience = Duration::from_micros(actor.random.u64(..2000));
                    turn = if actor.random.bool() {
                        shared.1.wait(turn).unwrap()
                    } else {
                        shared.1.wait_timeout(turn, patience).unwrap().0
                    };
                }
                std::thread::sleep(Duration::from_micros(actor.random.u64(..200)));
                *turn += 1;
                shared.1.notify_all();
            }
            Ok(())
        })
    };
    play_together(actor, || Ok((0..count).map(part).collect()))
}

/// Bytes go through a channel, a socket and a pipe, and arrive whole and in order.
pub(super) fn relay(actor: &mut Actor) -> io::Result<()> {
    let sent = Vec::from_iter((0..actor.random.usize(1..200_000)).map(|index| index as u8));
    let (capacity, chunk) = (actor.random.usize(..3), actor.random.usize(1000..100_000));
    play_together(actor, || {
        let (listener, expected) = (TcpListener::bind("127.0.0.1:0")?, sent.clone());
        let (address, (sender, chunks)) = (listener.local_addr()?, mpsc::sync_channel(capacity));
        let (mut reader, mut writer) = io::pipe()?;
        Ok(vec![
            Box::new(move |_| {
                sent.chunks(chunk)
                    .try_for_each(|chunk| sender.send(chunk.to_vec()))
                    .map_err(io::Error::other)
            }),
            Box::new(move |_| {
                let mut stream = TcpStream::connect(address)?;
                chunks.iter().try_for_each(|chunk| stream.write_all(&chunk))
            }),
            Box::new(move |_| {
                let mut received = Vec::new();
                listener.accept()?.0.read_to_end(&mut received)?;
                writer.write_all(&received)
            }),
            Box::new(move |_| {
                let mut received = Vec::new();
                reader.read_to_end(&mut received)?;
                assert!(received == expected);
                Ok(())
            }),
        ])
    })
}
