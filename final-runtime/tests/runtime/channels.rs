//! `mpsc`.

use std::sync::Arc;
use std::time::Duration;

use vt::sync::mpsc::{self, RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

use crate::every_kind::vt;
use crate::harness::*;

#[test]
fn every_message_arrives_once_and_in_its_senders_order() {
    everywhere(|| {
        for capacity in [0, 1, 7] {
            let (sender, receiver) = mpsc::sync_channel(capacity);
            for producer in 0..20 {
                let sender = sender.clone();
                let produce = move || (0..200).for_each(|n| sender.send((producer, n)).unwrap());
                match producer {
                    0 | 1 => drop(std::thread::spawn(produce)),
                    _ => drop(vt::spawn(produce)),
                }
            }
            drop(sender);
            let mut expected = [0; 20];
            for (producer, n) in receiver {
                assert_eq!(n, expected[producer]);
                expected[producer] += 1;
            }
            assert_eq!(expected, [200; 20]);
        }
    });
}

#[test]
fn calls_that_never_wait_agree_with_std() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..300 {
        let capacity = random.usize(..4);
        let (ours, theirs) = (
            mpsc::sync_channel(capacity),
            std::sync::mpsc::sync_channel(capacity),
        );
        let (mut senders, mut receivers) = (vec![(ours.0, theirs.0)], Some((ours.1, theirs.1)));
        for message in 0..40 {
            match (random.u8(..40), senders.last(), &receivers) {
                (0, ..) => receivers = None,
                (1..=3, ..) => drop(senders.pop()),
                (4..=6, Some(pair), _) => senders.push(pair.clone()),
                (7..=24, Some((ours, theirs)), _) => {
                    assert_eq!(ours.try_send(message), theirs.try_send(message));
                }
                (25..=30, _, Some((ours, theirs))) => {
                    assert_eq!(
                        ours.recv_timeout(Duration::ZERO),
                        theirs.recv_timeout(Duration::ZERO)
                    );
                }
                (_, _, Some((ours, theirs))) => assert_eq!(ours.try_recv(), theirs.try_recv()),
                _ => {}
            }
        }
    }
}

#[test]
fn a_rendezvous_send_returns_only_when_the_message_is_taken() {
    everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(0);
        let sending = vt::spawn(move || sender.send(1));
        vt::sleep(MOMENT);
        assert!(!sending.is_finished());
        wait_until(|| receiver.try_recv() != Err(TryRecvError::Empty));
        assert_eq!(sending.join().unwrap(), Ok(()));
    });
}

#[test]
fn a_rendezvous_try_send_needs_a_waiting_receiver() {
    everywhere(|| {
        let (sender, receiver) = mpsc::sync_channel(0);
        assert_eq!(sender.try_send(1), Err(TrySendError::Full(1)));
        let receiving = vt::spawn(move || receiver.recv());
        wait_until(|| sender.try_send(2).is_ok());
        assert_eq!(receiving.join().unwrap(), Ok(2));
    });
}

#[test]
fn waiting_senders_get_their_messages_back_when_the_receiver_goes() {
    everywhere(|| {
        for capacity in [0, 1] {
            let (sender, receiver) = mpsc::sync_channel(capacity);
            let _ = sender.try_send(99);
            let send = |(message, sender): (usize, mpsc::SyncSender<_>)| {
                vt::spawn(move || sender.send(message))
            };
            let senders: Vec<_> = vec![sender; 5].into_iter().enumerate().map(send).collect();
            vt::sleep(MOMENT);
            drop(receiver);
            assert_eq!(
                join_all(senders),
                [0, 1, 2, 3, 4].map(|n| Err(SendError(n)))
            );
        }
    });
}

#[test]
fn a_waiting_receiver_learns_that_the_senders_are_gone() {
    everywhere(|| {
        let (sender, receiver) = mpsc::channel::<()>();
        assert_eq!(
            receiver.recv_timeout(MOMENT),
            Err(RecvTimeoutError::Timeout)
        );
        vt::spawn(move || {
            vt::sleep(MOMENT);
            drop(sender);
        });
        assert_eq!(receiver.recv(), Err(RecvError));
    });
}

#[test]
fn unread_messages_are_dropped_with_the_receiver_even_if_they_hold_a_sender() {
    struct Letter {
        _reply_to: mpsc::Sender<Letter>,
        _token: Arc<()>,
    }
    with_deadline(|| {
        let ((sender, receiver), token) = (mpsc::channel(), Arc::new(()));
        sender
            .send(Letter {
                _reply_to: sender.clone(),
                _token: token.clone(),
            })
            .unwrap();
        drop(receiver);
        assert_eq!(Arc::strong_count(&token), 1);
    });
}

#[test]
fn timeouts_that_race_sends_lose_no_message() {
    run_on(2, || {
        let (sender, receiver) = mpsc::sync_channel(0);
        spawn_elsewhere(move || {
            for message in 0..300 {
                vt::sleep(Duration::from_micros(500));
                sender.send(message).unwrap();
            }
        });
        let attempts = std::iter::repeat_with(|| receiver.recv_timeout(Duration::from_micros(500)));
        let received = attempts.take_while(|got| *got != Err(RecvTimeoutError::Disconnected));
        assert!(received.flatten().eq(0..300));
    });
}
