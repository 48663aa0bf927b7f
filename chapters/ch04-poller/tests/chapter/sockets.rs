//! How sockets behave under any scheduler.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use socket2::{Domain, Socket, Type};

use crate::threads::until_parked;
use crate::vt::net::{TcpListener, TcpStream};
use crate::vt::poller::Direction::Readable;
use crate::vt::readiness::Readiness;
use crate::vt::state::State;
use crate::{run, vt};

#[path = "http.rs"]
mod http;

fn pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

#[test]
fn every_parked_reader_wakes_when_the_peer_closes() {
    run(|| {
        let (client, server) = pair();
        let server = Arc::new(server);
        let readers = [Arc::clone(&server), server]
            .map(|server| vt::spawn(move || (&*server).read(&mut [0]).unwrap()));
        until_parked(&readers);
        drop(client);
        assert_eq!(readers.map(|reader| reader.join().unwrap()), [0, 0]);
    });
}

#[test]
fn an_event_between_a_failed_attempt_and_the_park_is_not_missed() {
    run(|| {
        let (ours, peer) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        let (socket, peer) = (Arc::new(vt::Pollable::new(ours).unwrap()), Arc::new(peer));
        let read = |mut socket: &UnixStream| socket.read(&mut [0]);

        // When this thread has read a byte, the poller has counted the event.
        let shared = Arc::clone(&socket);
        let witness = vt::spawn(move || shared.retry(Readable, read));
        until_parked([&witness]);

        let in_the_gap = Arc::new(AtomicBool::new(false));
        let (sender, flag) = (Arc::clone(&peer), Arc::clone(&in_the_gap));
        let mut witness = Some(witness);
        let reader = vt::spawn(move || {
            socket.retry(Readable, |socket| {
                let result = read(socket);
                // The first attempt fails, and the bytes come before it has returned.
                if let Some(witness) = witness.take() {
                    (&*sender).write_all(b"ab")?;
                    witness.join().unwrap()?;
                    flag.store(true, SeqCst);
                }
                result
            })
        });

        let missed = loop {
            match (in_the_gap.load(SeqCst), reader.thread().state()) {
                (true, State::Parked) => break true,
                (_, State::Finished) => break false,
                _ => vt::yield_now(),
            }
        };
        peer.shutdown(Shutdown::Write).ok(); // An event, to free a reader that is stuck.
        assert_eq!(reader.join().unwrap().unwrap(), 1);
        assert!(
            !missed,
            "the reader parked, though a byte was waiting. Its event came just after the \
             attempt failed, so `retry` must read the count of events before the attempt"
        );
    });
}

#[test]
fn only_an_event_ends_the_wait_for_one() {
    run(|| {
        let readiness = Arc::new(Readiness::default());
        let shared = Arc::clone(&readiness);
        let waiter = vt::spawn(move || {
            vt::current().unpark();
            shared.wait_past(0);
            shared.events()
        });
        while !matches!(waiter.thread().state(), State::Parked | State::Finished) {
            vt::yield_now();
        }
        readiness.signal().iter().for_each(vt::Thread::unpark);
        let advice = "a park can end for any reason, so `wait_past` must park in a loop";
        assert_eq!(waiter.join().unwrap(), 1, "{advice}");
    });
}

/// epoll refuses a descriptor that it is watching already. kqueue does not.
#[cfg(target_os = "linux")]
#[test]
fn a_descriptor_is_deregistered_before_it_is_closed() {
    use std::cell::Cell;
    use std::os::fd::{AsFd, BorrowedFd};

    struct Probe<'a>(UnixStream, &'a Cell<Option<bool>>);
    impl AsFd for Probe<'_> {
        fn as_fd(&self) -> BorrowedFd<'_> {
            self.0.as_fd()
        }
    }
    impl Drop for Probe<'_> {
        fn drop(&mut self) {
            self.1.set(Some(vt::Pollable::new(&self.0).is_err()));
        }
    }

    let ((ours, _peer), was_watched) = (UnixStream::pair().unwrap(), Cell::new(None));
    ours.set_nonblocking(true).unwrap();
    drop(vt::Pollable::new(Probe(ours, &was_watched)).unwrap());
    assert!(
        !was_watched.get().expect("a `Pollable` must drop its descriptor"),
        "the descriptor was closed while the poller watched it. Fields drop in order, so \
         `Pollable` must declare its `Registration` before `io`"
    );
}

#[test]
fn more_than_the_buffers_hold_flows_both_ways_at_once() {
    run(|| {
        let sent = Vec::from_iter(0..=250).repeat(64 * 1024);
        let (client, server) = pair();
        let client = Arc::new(client);
        vt::spawn(move || io::copy(&mut &server, &mut &server).unwrap());
        let (writer, bytes) = (Arc::clone(&client), sent.clone());
        vt::spawn(move || {
            (&*writer).write_all(&bytes).unwrap();
            writer.shutdown(Shutdown::Write).unwrap();
        });
        let mut received = Vec::new();
        (&*client).read_to_end(&mut received).unwrap();
        assert!(received == sent);
    });
}

#[test]
fn many_conversations_do_not_mix() {
    run(|| {
        let talk = |number: u8| {
            let (mut client, server) = pair();
            vt::spawn(move || io::copy(&mut &server, &mut &server));
            (0..20).all(|round| {
                let mut reply = [0; 2];
                client.write_all(&[number, round]).unwrap();
                client.read_exact(&mut reply).unwrap();
                reply == [number, round]
            })
        };
        let talkers: Vec<_> = (0..40).map(|n| vt::spawn(move || talk(n))).collect();
        assert!(talkers.into_iter().all(|talker| talker.join().unwrap()));
    });
}

#[test]
fn a_refused_connection_is_an_error() {
    run(|| {
        // The port of a client is ours, and has never had a listener. A listener that we
        // closed could live on for a moment, in a process that another test has forked.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let client = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        client.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        client.connect(&listener.local_addr().unwrap().into()).unwrap();
        let (_server, deaf) = listener.accept().unwrap();
        let error = TcpStream::connect(deaf).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
    });
}

#[test]
fn sockets_work_on_a_plain_os_thread() {
    chapter_support::must_finish(|| {
        let (mut client, server) = pair();
        std::thread::spawn(move || client.write_all(b"hello"));
        assert_eq!(io::read_to_string(server).unwrap(), "hello");
    });
}
