use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use ch04_poller as vt;
use vt::trace::{self, Event};

use super::exercise::UdpSocket;

type Receive = fn(&UdpSocket, &mut [u8]) -> io::Result<(usize, SocketAddr)>;

fn socket() -> UdpSocket {
    UdpSocket::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap()
}

fn next(socket: &UdpSocket, receive: Receive) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 16];
    let received = support::waiting("the receiver", "a datagram", || {
        receive(socket, &mut buffer)
    });
    let (count, from) = received.unwrap();
    (buffer[..count].to_vec(), from)
}

/// The sender is the receiver's neighbour, so it runs only if the receiver leaves.
fn waits_for_a_neighbour(name: &'static str, receive: Receive) {
    let (ours, theirs) = (socket(), socket());
    let (to, from) = (ours.local_addr().unwrap(), theirs.local_addr().unwrap());
    let entries = trace::capture(|| {
        vt::run(move || {
            let receiver = vt::spawn_named(name, move || next(&ours, receive));
            vt::yield_now();
            assert_eq!(theirs.send_to(b"ping", to).unwrap(), 4);
            assert_eq!(receiver.join().unwrap(), (b"ping".to_vec(), from));
        });
    });
    let waited = entries
        .iter()
        .find(|e| e.thread == name && e.event == Event::Register);
    let direction = waited.map(|entry| entry.detail.as_str());
    assert_eq!(
        direction,
        Some("readable"),
        "what the receiver asked the poller for"
    );
}

mod behaviour {
    use super::*;

    #[test]
    fn a_receiver_gives_up_its_carrier() {
        waits_for_a_neighbour("receiver", UdpSocket::recv_from);
    }

    #[test]
    fn so_does_a_peeker() {
        waits_for_a_neighbour("peeker", UdpSocket::peek_from);
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_peek_takes_nothing_and_an_empty_datagram_counts() {
        let (ours, theirs) = (socket(), socket());
        for message in [&b"one"[..], b"", b"three"] {
            theirs.send_to(message, ours.local_addr().unwrap()).unwrap();
            assert_eq!(next(&ours, UdpSocket::peek_from).0, message);
            assert_eq!(next(&ours, UdpSocket::recv_from).0, message);
        }
    }

    #[test]
    fn errors_reach_the_caller() {
        let ours = socket();
        let address = ours.local_addr().unwrap();
        assert!(UdpSocket::bind(address).is_err(), "the address is in use");
        assert!(
            ours.send_to(&vec![0; 70_000], address).is_err(),
            "it is too long"
        );
    }
}
