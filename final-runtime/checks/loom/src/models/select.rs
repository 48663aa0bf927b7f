use std::rc::Rc;

use super::{check, share, start_timer};
use crate::raw_channel::{Failure, RawChannel};
use crate::raw_select::{Receiving, Sending, select};
use crate::rt::park::Wait;
use crate::rt::task::{self};

type Pair = [RawChannel<u32>; 2];

fn pair(capacity: usize) -> Rc<Pair> {
    Rc::new([(); 2].map(|()| RawChannel::new(Some(capacity))))
}

fn recv_either([left, right]: &Pair, wait: Wait) -> Option<Result<u32, Failure>> {
    let (mut left, mut right) = (Receiving::new(left), Receiving::new(right));
    let selected = select(&mut [&mut left, &mut right], 0, &wait);
    let outcome = left.outcome.xor(right.outcome);
    assert_eq!(selected.is_ok(), outcome.is_some());
    outcome
}

/// Gives what was received, or `None` if the message was sent.
fn swap(to: &RawChannel<u32>, from: &RawChannel<u32>, message: u32) -> Option<u32> {
    let mut message = Some(message);
    let (mut send, mut recv) = (Sending::new(to, &mut message), Receiving::new(from));
    select(&mut [&mut send, &mut recv], 0, &Wait::FOREVER).unwrap();
    assert_ne!(send.outcome.is_some(), recv.outcome.is_some());
    assert_eq!(message.is_some(), recv.outcome.is_some());
    recv.outcome.map(Result::unwrap)
}

fn two_senders_reach_one_select(capacity: usize) {
    let channels = pair(capacity);
    for index in 0..2 {
        share(&channels, move |channels| {
            let message = index as u32 + 1;
            channels[index].send(message, &Wait::FOREVER).unwrap();
        });
    }
    let receive = || recv_either(&channels, Wait::FOREVER).unwrap().unwrap();
    assert_eq!(receive() + receive(), 3);
}

#[test]
fn a_select_takes_one_message_at_a_time_from_buffers() {
    check(2, || two_senders_reach_one_select(1));
}

#[test]
fn a_select_takes_one_message_at_a_time_at_rendezvous() {
    check(2, || two_senders_reach_one_select(0));
}

#[test]
fn two_selects_that_cross_agree_on_one_exchange() {
    check(3, || {
        let channels = pair(0);
        let other = share(&channels, |[left, right]| swap(right, left, 2));
        let received = (swap(&channels[0], &channels[1], 1), other.join());
        assert!(matches!(received, (Some(2), None) | (None, Some(1))));
    });
}

#[test]
fn a_select_is_no_partner_for_itself() {
    check(3, || {
        let channels = pair(0);
        let other = share(&channels, |[channel, _]| swap(channel, channel, 2));
        let received = (swap(&channels[0], &channels[0], 1), other.join());
        assert!(matches!(received, (Some(2), None) | (None, Some(1))));
    });
}

#[test]
fn a_select_that_times_out_has_received_nothing() {
    check(3, || {
        let channels = pair(0);
        let sender = share(&channels, |[_, right]| {
            right.send(1, &Wait::FOREVER).is_ok()
        });
        start_timer(&task::current());
        let received = recv_either(&channels, Wait::TIMED);
        channels[1].drop_receiver();
        assert_eq!(received, sender.join().then_some(Ok(1)));
    });
}

#[test]
fn a_select_that_takes_another_arm_passes_its_wake_on() {
    check(2, || {
        let channels = pair(1);
        let selector = share(&channels, |channels| recv_either(channels, Wait::FOREVER));
        let receiver = share(&channels, |[_, right]| right.recv(&Wait::FOREVER));
        channels[1].try_send(2).unwrap();
        channels[0].try_send(1).unwrap();
        if selector.join() == Some(Ok(2)) && channels[1].len() == 0 {
            channels[1].try_send(2).unwrap();
        }
        assert_eq!(receiver.join(), Ok(2));
    });
}
