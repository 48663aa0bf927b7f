use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::fixtures::socket::Socket;
use super::{check, share};
use crate::readiness::Interests;
use crate::rt::park::Wait;
use crate::tokens::{Event, Tokens};
use crate::util::ForeignWaker;

fn readable(token: usize) -> Event {
    Event {
        token,
        readable: true,
        writable: false,
        unusual: false,
    }
}

fn dispatch<const N: usize>(tokens: &Tokens, events: [Event; N]) {
    tokens.dispatch(events.into_iter(), &mut Vec::new());
}

fn open(tokens: &Tokens) -> (Rc<Socket>, usize) {
    let socket = Rc::new(Socket::default());
    let token = tokens.insert(socket.interests.clone());
    (socket, token)
}

#[test]
fn an_event_that_outlives_its_descriptor_harms_no_other() {
    check(3, || {
        let tokens = Rc::new(Tokens::default());
        let ((closed, stale), (neighbour, live)) = (open(&tokens), open(&tokens));
        let before = neighbour.interests.read.events();
        let poller = share(&tokens, move |tokens| {
            dispatch(tokens, [readable(stale), readable(live)]);
        });

        tokens.remove(stale);
        let (successor, token) = open(&tokens);
        assert_eq!(token, stale);
        let reader = share(&successor, |socket| socket.read(8, Wait::FOREVER));
        poller.join();
        successor.fill(2, false);
        dispatch(&tokens, [readable(token)]);

        assert_eq!(reader.join(), Ok(2));
        assert_eq!(
            neighbour.interests.read.wait_past(before, &Wait::FOREVER),
            Ok(())
        );
        assert_eq!(Arc::strong_count(&closed.interests), 1);
    });
}

#[test]
fn a_peer_that_closes_wakes_the_reader_and_the_writer() {
    check(3, || {
        let tokens = Tokens::default();
        let (socket, token) = open(&tokens);
        let Interests { read, write } = &*socket.interests;
        // Both waits begin before the event, and either may not have parked when it comes.
        let (read, write) = (read.events(), write.events());
        let waiters = [
            share(&socket, move |it| {
                it.interests.read.wait_past(read, &Wait::FOREVER)
            }),
            share(&socket, move |it| {
                it.interests.write.wait_past(write, &Wait::FOREVER)
            }),
        ];
        let hang_up = Event {
            token,
            readable: false,
            writable: true,
            unusual: true,
        };
        dispatch(&tokens, [hang_up]);
        assert_eq!(waiters.map(|waiter| waiter.join()), [Ok(()); 2]);
    });
}

#[test]
fn a_waker_may_close_its_descriptor() {
    loom::lazy_static! {
        static ref TOKENS: Tokens = Tokens::default();
    }
    struct Closer(usize);
    impl Wake for Closer {
        fn wake(self: Arc<Self>) {
            TOKENS.remove(self.0);
        }
    }

    check(4, || {
        let (socket, token) = open(&TOKENS);
        let (readiness, closer) = (&socket.interests.read, Closer(token));
        let (snapshot, waker) = (readiness.events(), Waker::from(Arc::new(closer)));
        let poller = loom::thread::spawn(move || dispatch(&TOKENS, [readable(token)]));
        let in_time = readiness.set_waker(snapshot, 0, ForeignWaker::new(&waker));
        poller.join().unwrap();
        assert_eq!(TOKENS.is_empty(), in_time);
    });
}
