use std::rc::Rc;

use super::{check, share, start_timer};
use crate::raw_channel::{Failure, RawChannel, Sent};
use crate::rt::park::Wait;
use crate::rt::task::{self};

fn two_senders_deliver(capacity: usize) {
    let channel = Rc::new(RawChannel::new(Some(capacity)));
    channel.add_sender();
    for message in [1, 2] {
        share(&channel, move |channel| {
            channel.send(message, &Wait::FOREVER).unwrap();
            channel.drop_sender();
        });
    }
    let received = std::iter::from_fn(|| channel.recv(&Wait::FOREVER).ok());
    assert_eq!(received.sum::<u32>(), 3);
}

#[test]
fn a_bounded_channel_delivers_and_then_disconnects() {
    check(2, || two_senders_deliver(1));
}

#[test]
fn a_rendezvous_delivers_and_then_disconnects() {
    check(2, || two_senders_deliver(0));
}

#[test]
fn a_rendezvous_send_succeeds_exactly_if_it_is_received() {
    check(3, || {
        let channel = Rc::new(RawChannel::new(Some(0)));
        let sender = share(&channel, |channel| channel.send(1, &Wait::FOREVER));
        start_timer(&task::current());
        let received = channel.recv(&Wait::TIMED);
        channel.drop_receiver();
        match sender.join() {
            Ok(()) => assert_eq!(received, Ok(1)),
            Err(refused) => assert!(refused == (Failure::Disconnected, 1) && received.is_err()),
        }
    });
}

#[test]
fn a_sender_that_times_out_passes_its_wake_on() {
    check(2, || {
        let channel = Rc::new(RawChannel::new(Some(1)));
        channel.try_send(0).unwrap();
        let hasty = share(&channel, |channel| channel.send(1, &Wait::TIMED));
        share(&channel, |channel| channel.send(2, &Wait::FOREVER).unwrap());
        start_timer(&hasty.thread);
        let mut sum = 0;
        while sum < 2 {
            sum += channel.recv(&Wait::FOREVER).unwrap();
        }
        let sent = 2 + u32::from(hasty.join().is_ok());
        assert_eq!(sum + channel.try_recv().unwrap_or(0), sent);
    });
}

#[test]
fn a_sender_that_waits_for_room_hears_of_a_receive_and_of_a_disconnection() {
    check(3, || {
        let channel = Rc::new(RawChannel::new(Some(1)));
        channel.try_send(0).unwrap();
        let sender = share(&channel, |channel| channel.send(1, &Wait::FOREVER));
        assert_eq!(channel.recv(&Wait::FOREVER), Ok(0));
        assert_eq!(sender.join(), Ok(()));

        let sender = share(&channel, |channel| channel.send(2, &Wait::FOREVER));
        channel.drop_receiver();
        assert_eq!(sender.join(), Err((Failure::Disconnected, 2)));
    });
}

#[test]
fn one_wake_reaches_two_receivers_in_turn() {
    fn both_get(outcome: Result<u32, Failure>, provide: fn(&RawChannel<u32>)) {
        let channel = Rc::new(RawChannel::new(None));
        let receivers = [(); 2].map(|()| share(&channel, |channel| channel.recv(&Wait::FOREVER)));
        provide(&channel);
        assert_eq!(receivers.map(|receiver| receiver.join()), [outcome; 2]);
    }
    check(2, || {
        both_get(Ok(7), |channel| {
            (0..2).for_each(|_| channel.try_send(7).unwrap())
        })
    });
    check(2, || {
        both_get(Err(Failure::Disconnected), RawChannel::drop_sender)
    });
}

#[test]
fn one_wake_reaches_two_senders_in_turn() {
    fn both_get(outcome: Sent<u32>, make_way: fn(&RawChannel<u32>)) {
        let channel = Rc::new(RawChannel::new(Some(2)));
        (0..2).for_each(|_| channel.try_send(0).unwrap());
        let senders = [(); 2].map(|()| share(&channel, |channel| channel.send(7, &Wait::FOREVER)));
        make_way(&channel);
        assert_eq!(senders.map(|sender| sender.join()), [outcome; 2]);
    }
    check(2, || {
        both_get(Ok(()), |channel| {
            (0..2).for_each(|_| assert_eq!(channel.try_recv(), Ok(0)))
        })
    });
    check(2, || {
        both_get(Err((Failure::Disconnected, 7)), RawChannel::drop_receiver)
    });
}
