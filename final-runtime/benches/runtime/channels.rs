//! Sending and receiving, per message.

use criterion::Criterion;
use final_runtime as vt;
use vt::sync::channel::bounded;
use vt::sync::mpsc::sync_channel;

use crate::timing::{measure, share};

pub(crate) fn mpsc(criterion: &mut Criterion) {
    for (pairs, carriers) in [(1, 1), (1, 2), (100, 2)] {
        measure(
            criterion,
            &format!("channel/ping-pong, {pairs} pairs"),
            carriers,
            |n| {
                let rounds = n.div_ceil(2 * pairs);
                vt::scope(|scope| {
                    for _ in 0..pairs {
                        let ((ping, pinged), (pong, ponged)) = (sync_channel(1), sync_channel(1));
                        scope.spawn(move || pinged.iter().try_for_each(|ball| pong.send(ball)));
                        scope.spawn(move || {
                            for ball in 0..rounds {
                                ping.send(ball).unwrap();
                                assert_eq!(ponged.recv(), Ok(ball));
                            }
                        });
                    }
                });
                rounds * 2 * pairs
            },
        );
    }
    for (producers, capacity) in [(1, 0), (1, 128), (100, 128)] {
        let name = format!("channel/capacity {capacity}, {producers} producers");
        measure(criterion, &name, 2, |n| {
            let (sender, receiver) = sync_channel(capacity);
            let consumer = vt::spawn(move || receiver.iter().count() as u64);
            let sent = share(n, producers, |rounds| {
                (0..rounds).for_each(|message| sender.send(message).unwrap());
            });
            drop(sender);
            assert_eq!(consumer.join().unwrap(), sent);
            sent
        });
    }
}

pub(crate) fn select(criterion: &mut Criterion) {
    for threads in [1, 64] {
        for (what, capacity) in [("rendezvous", 0), ("capacity 128", 128)] {
            let name = format!("sync/select, {what}, {threads} threads");
            measure(criterion, &name, 2, |n| {
                let ((sender, busy), (_open, quiet)) = (bounded(capacity), bounded(0));
                let next =
                    move || vt::select! { recv(busy) -> got => got, recv(quiet) -> got => got };
                vt::scope(|scope| {
                    scope.spawn(|| share(threads, threads, |_| while next().is_ok() {}));
                    share(n, 1, move |rounds| {
                        (0..rounds).for_each(|n| sender.send(n).unwrap())
                    })
                })
            });
        }
    }
}
