//! Channels of every capacity, and `select!`.

use std::io;

use final_runtime as vt;
use vt::sync::channel::{self, Receiver, SendTimeoutError, Sender};
use vt::sync::mpsc::{self, RecvTimeoutError, TryRecvError, TrySendError};

use crate::actor::{Actor, Part, part};
use crate::ledger::{self, Token};

const MESSAGES: usize = 40;

/// The ids of the messages that an actor has sent, and of those that it has received.
type Traffic = (Vec<usize>, Vec<usize>);

fn any_channel(actor: &mut Actor) -> (Sender<Token>, Receiver<Token>) {
    match actor.random.usize(..5) {
        4 => channel::unbounded(),
        root => channel::bounded(root * root),
    }
}

fn reconcile(actor: &mut Actor, parts: Vec<Part<Traffic>>) -> io::Result<()> {
    let (sent, received): (Vec<_>, Vec<_>) = actor.together(parts)?.into_iter().unzip();
    ledger::reconcile(sent.concat(), received.concat());
    Ok(())
}

/// Sends each message through `offer`, which gives it back if it did not go.
fn producer(
    mut offer: impl FnMut(&mut Actor, Token) -> Option<Token> + Send + 'static,
) -> Part<Traffic> {
    part(move |actor| {
        let mut sent = Vec::new();
        for _ in 0..MESSAGES {
            let mut message = Some(Token::new());
            sent.extend(message.as_ref().map(Token::id));
            while let Some(unsent) = message {
                actor.dawdle();
                message = offer(actor, unsent);
            }
        }
        Ok((sent, Vec::new()))
    })
}

/// Receives through `ask` until the senders are gone.
fn consumer(
    mut ask: impl FnMut(&mut Actor) -> Result<Token, TryRecvError> + Send + 'static,
) -> Part<Traffic> {
    part(move |actor| {
        let mut received = Vec::new();
        loop {
            match ask(actor) {
                Ok(message) => received.push(message.id()),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return Ok((Vec::new(), received)),
            }
            actor.dawdle();
        }
    })
}

/// The two kinds of receiver have the same calls, and no trait in common.
macro_rules! ask_in_any_way {
    ($receiver:ident) => {
        consumer(move |actor| match actor.random.u8(..5) {
            0 => $receiver.try_recv(),
            1 => match $receiver.recv_timeout(actor.moment()) {
                Err(RecvTimeoutError::Timeout) => Err(TryRecvError::Empty),
                outcome => outcome.or(Err(TryRecvError::Disconnected)),
            },
            2 => match actor.briefly(|| $receiver.recv_cancellable()) {
                Ok(outcome) => Ok(outcome?),
                Err(_) => Err(TryRecvError::Empty),
            },
            _ => Ok($receiver.recv()?),
        })
    };
}

fn if_full(outcome: Result<(), TrySendError<Token>>) -> Option<Token> {
    match outcome.err()? {
        TrySendError::Full(message) => Some(message),
        TrySendError::Disconnected(_) => panic!("the receivers are still there"),
    }
}

fn offer_in_any_way(sender: Sender<Token>) -> Part<Traffic> {
    producer(move |actor, message| match actor.random.u8(..5) {
        0 => if_full(sender.try_send(message)),
        1 => match sender.send_timeout(message, actor.moment()).err()? {
            SendTimeoutError::Timeout(message) => Some(message),
            SendTimeoutError::Disconnected(_) => panic!("the receivers are still there"),
        },
        2 => {
            let outcome = actor.briefly(|| sender.send_cancellable(message));
            outcome.map(Result::unwrap).err().map(|unsent| unsent.value)
        }
        _ => (sender.send(message).unwrap(), None).1,
    })
}

pub(super) fn many_to_many(actor: &mut Actor) -> io::Result<()> {
    let ((sender, receiver), mut parts) = (any_channel(actor), Vec::new());
    for sender in vec![sender; actor.random.usize(1..4)] {
        parts.push(offer_in_any_way(sender));
    }
    for receiver in vec![receiver; actor.random.usize(1..4)] {
        parts.push(ask_in_any_way!(receiver));
    }
    actor.random.shuffle(&mut parts);
    reconcile(actor, parts)
}

pub(super) fn many_to_one(actor: &mut Actor) -> io::Result<()> {
    let (mut parts, producers) = (Vec::new(), actor.random.usize(1..4));
    let receiver = if actor.random.bool() {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![sender; producers] {
            parts.push(producer(move |_, it| (sender.send(it).unwrap(), None).1));
        }
        receiver
    } else {
        let (sender, receiver) = mpsc::sync_channel(actor.random.usize(..3));
        for sender in vec![sender; producers] {
            parts.push(producer(move |actor, it| match actor.random.bool() {
                true => if_full(sender.try_send(it)),
                false => (sender.send(it).unwrap(), None).1,
            }));
        }
        receiver
    };
    parts.push(ask_in_any_way!(receiver));
    reconcile(actor, parts)
}

/// Selects meet each other, and plain calls, at two channels.
pub(super) fn selects(actor: &mut Actor) -> io::Result<()> {
    let ((left, lefts), (right, rights)) = (any_channel(actor), any_channel(actor));
    let mut parts = vec![offer_in_any_way(left.clone())];
    for (left, right) in vec![(left, right); 2] {
        parts.push(producer(move |actor, message| {
            let mut message = Some(message);
            // Each arm needs an option of its own, so the other offers a blank.
            let (to, other) = [(&left, &right), (&right, &left)][actor.random.usize(..2)];
            let limit = actor.random.bool().then(|| actor.moment());
            vt::select! {
                send(to, &mut message) -> sent => sent.unwrap(),
                send(other, &mut None) -> _ => panic!("there was nothing to send"),
                timeout(limit) => assert!(limit.is_some()),
            }
            message
        }));
    }
    for (lefts, rights) in vec![(lefts, rights); 2] {
        parts.push(consumer(move |actor| {
            let limit = actor.random.bool().then(|| actor.moment());
            // Once one channel has ended, only the other is left to wait for.
            let choose = || {
                vt::select! {
                    recv(lefts) -> message => Ok(message.or_else(|_| rights.recv())?),
                    recv(rights) -> message => Ok(message.or_else(|_| lefts.recv())?),
                    cancelled -> _ => Err(TryRecvError::Empty),
                }
            };
            vt::timeout(limit.unwrap_or(std::time::Duration::MAX), choose)
        }));
    }
    actor.random.shuffle(&mut parts);
    reconcile(actor, parts)
}
