use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::fixtures::socket::Socket;
use super::{check, share};
use crate::future::ForeignWaker;
use crate::sources::{Event, Interests, Sources};
use crate::thread::Wait;

fn readable(token: usize) -> Event {
    Event {
        token,
        readable: true,
        writable: false,
        unusual: false,
    }
}

fn dispatch<const N: usize>(sources: &Sources, events: [Event; N]) {
    sources.dispatch(events.into_iter(), &mut Vec::new());
}

fn open(sources: &Sources) -> (Rc<Socket>, usize) {
    let socket = Rc::new(Socket::default());
    let token = sources.insert(Arc::clone(&socket.interests));
    (socket, token)
}

#[test]
fn an_event_that_outlives_its_descriptor_harms_no_other() {
    check(3, || {
        let sources = Rc::new(Sources::default());
        let ((closed, stale), (neighbour, live)) = (open(&sources), open(&sources));
        let before = neighbour.interests.read.snapshot();
        let poller = share(&sources, move |sources| {
            dispatch(sources, [readable(stale), readable(live)]);
        });

        sources.remove(stale);
        let (successor, token) = open(&sources);
        assert_eq!(token, stale);
        let reader = share(&successor, |socket| socket.read(8, Wait::FOREVER));
        poller.join();
        successor.fill(2, false);
        dispatch(&sources, [readable(token)]);

        assert_eq!(reader.join(), Ok(2));
        assert_eq!(
            neighbour.interests.read.wait(before, &Wait::FOREVER),
            Ok(())
        );
        assert_eq!(Arc::strong_count(&closed.interests), 1);
    });
}

/// Both waits have begun before `wake`, and either may not have parked.
fn reader_and_writer_are_woken_by(wake: fn(&Sources, usize)) {
    let sources = Sources::default();
    let (socket, token) = open(&sources);
    let Interests { read, write } = &*socket.interests;
    let (read, write) = (read.snapshot(), write.snapshot());
    let waiters = [
        share(&socket, move |it| {
            it.interests.read.wait(read, &Wait::FOREVER)
        }),
        share(&socket, move |it| {
            it.interests.write.wait(write, &Wait::FOREVER)
        }),
    ];
    wake(&sources, token);
    assert_eq!(waiters.map(|waiter| waiter.join()), [Ok(()); 2]);
}

#[test]
fn a_peer_that_closes_wakes_the_reader_and_the_writer() {
    check(3, || {
        reader_and_writer_are_woken_by(|sources, token| {
            let hang_up = Event {
                token,
                readable: false,
                writable: true,
                unusual: true,
            };
            dispatch(sources, [hang_up]);
        });
    });
}

#[test]
fn a_poller_that_closes_wakes_all_who_counted_on_it() {
    check(3, || {
        reader_and_writer_are_woken_by(|sources, _| sources.wake_all())
    });
}

#[test]
fn a_waker_may_close_its_descriptor() {
    struct Closer(Arc<Sources>, usize);
    impl Wake for Closer {
        fn wake(self: Arc<Self>) {
            self.0.remove(self.1);
        }
    }

    check(4, || {
        let sources = Arc::new(Sources::default());
        let (socket, token) = open(&sources);
        let (readiness, closer) = (&socket.interests.read, Closer(sources.clone(), token));
        let (snapshot, waker) = (readiness.snapshot(), Waker::from(Arc::new(closer)));
        let for_poller = Arc::clone(&sources);
        let poller = loom::thread::spawn(move || dispatch(&for_poller, [readable(token)]));
        let in_time = readiness.set_waker(snapshot, ForeignWaker::new(&waker));
        poller.join().unwrap();
        assert_eq!(sources.is_empty(), in_time);
    });
}
