//! `accept` and `connect`.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;

use final_runtime as vt;
use rustix::fs::OFlags;
use socket2::{Domain, SockAddr, SockRef, Socket, Type};

use crate::calls::{Kind, Outcome, errno_of, flags_of};
use crate::descriptors::is_cancellable;
use crate::harness::{Flag, MOMENT, join_all, ordinary_only, parks, quiet, run_with, wait_until};

fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

fn socket(domain: Domain) -> Socket {
    Socket::new(domain, Type::STREAM, None).unwrap()
}

fn connect(socket: &Socket, to: &SockAddr) -> Outcome<()> {
    socket
        .connect(to)
        .map_err(|error| error.raw_os_error().unwrap())
}

/// A listener at `address` whose queue is full, its address, and the client that fills it.
fn full_listener(address: &SockAddr) -> (Socket, SockAddr, Socket) {
    let (listener, client) = (socket(address.domain()), socket(address.domain()));
    listener.bind(address).unwrap();
    listener.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    client.connect(&address).unwrap();
    let requests = &mut [rustix::event::PollFd::new(
        &listener,
        rustix::event::PollFlags::IN,
    )];
    rustix::event::poll(requests, None).unwrap();
    (listener, address, client)
}

/// Calls `test` with an address for TCP, and with one for a Unix socket.
fn in_each_domain(test: impl Fn(&SockAddr)) {
    test(&SocketAddr::from(([127, 0, 0, 1], 0)).into());
    let folder = scratch_with_short_path();
    test(&SockAddr::unix(folder.path().join("socket")).unwrap());
}

/// A Unix socket's path has room for about a hundred bytes.
fn scratch_with_short_path() -> tempfile::TempDir {
    tempfile::tempdir().unwrap()
}

on_one_carrier!(
    fn accept_parks_and_leaves_the_flags_alone() {
        let (listener, address) = listen();
        let accept = || assert!(!flags_of(listener.accept().unwrap().0).contains(OFlags::NONBLOCK));
        parks(accept, || {
            assert!(!flags_of(&listener).contains(OFlags::NONBLOCK));
            TcpStream::connect(address).unwrap()
        });

        let folder = scratch_with_short_path();
        let path = folder.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        parks(
            || listener.accept().unwrap(),
            || UnixStream::connect(&path).unwrap(),
        );
    }

    fn accept_honours_the_listeners_settings_and_is_cancellable() {
        let (listener, _) = listen();
        is_cancellable(|| Err(errno_of(listener.accept())));
        listener.set_nonblocking(true).unwrap();
        assert_eq!(errno_of(listener.accept()), libc::EAGAIN);
        listener.set_nonblocking(false).unwrap();
        SockRef::from(&listener)
            .set_read_timeout(Some(MOMENT))
            .unwrap();
        assert_eq!(errno_of(listener.accept()), libc::EAGAIN);
    }

    fn accept_fails_at_once_on_a_socket_that_does_not_listen() {
        for domain in [Domain::IPV4, Domain::UNIX] {
            assert_eq!(errno_of(socket(domain).accept()), libc::EINVAL);
        }
    }

    fn accept_fails_at_once_on_a_unix_socket_that_is_only_bound() {
        let (folder, bound) = (scratch_with_short_path(), socket(Domain::UNIX));
        let address = SockAddr::unix(folder.path().join("socket")).unwrap();
        bound.bind(&address).unwrap();
        assert_eq!(errno_of(bound.accept()), libc::EINVAL);
    }

    fn shutting_a_listener_down_ends_accept() {
        let (listener, _) = listen();
        let shut_down = || {
            SockRef::from(&listener)
                .shutdown(std::net::Shutdown::Both)
                .unwrap()
        };
        parks(
            || assert_eq!(errno_of(listener.accept()), libc::EINVAL),
            shut_down,
        );
    }

    fn a_refused_connect_says_so() {
        // It keeps the port, and does not listen.
        let bound = socket(Domain::IPV4);
        bound
            .bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())
            .unwrap();
        let client = socket(Domain::IPV4);
        assert_eq!(
            connect(&client, &bound.local_addr().unwrap()),
            Err(libc::ECONNREFUSED)
        );
        assert!(!flags_of(&client).contains(OFlags::NONBLOCK));
    }

    fn connect_parks_until_the_listener_has_room() {
        in_each_domain(|address| {
            let (listener, address, _first) = full_listener(address);
            let client = socket(address.domain());
            parks(
                || connect(&client, &address).unwrap(),
                || {
                    assert!(!flags_of(&client).contains(OFlags::NONBLOCK));
                    listener.accept().unwrap()
                },
            );
            assert!(client.peer_addr().is_ok());
        });
    }

    fn connect_honours_the_sockets_settings_and_is_cancellable() {
        in_each_domain(|address| {
            let (_listener, address, _first) = full_listener(address);
            is_cancellable(|| connect(&socket(address.domain()), &address));
            let unfinished = Err(if address.is_unix() {
                libc::EAGAIN
            } else {
                libc::EINPROGRESS
            });
            let [timed, non_blocking] = [(); 2].map(|()| socket(address.domain()));
            timed.set_write_timeout(Some(MOMENT)).unwrap();
            assert_eq!(connect(&timed, &address), unfinished);
            non_blocking.set_nonblocking(true).unwrap();
            assert_eq!(connect(&non_blocking, &address), unfinished);
            assert!(flags_of(&non_blocking).contains(OFlags::NONBLOCK));
        });
    }

    fn the_connect_of_a_new_socket_obeys_its_timeout_and_parks() {
        in_each_domain(|address| {
            let (listener, address, _first) = full_listener(address);
            let timed = socket(address.domain());
            timed.set_write_timeout(Some(MOMENT)).unwrap();
            let unfinished = [libc::EINPROGRESS, libc::EAGAIN][usize::from(address.is_unix())];
            assert_eq!(connect(&timed, &address), Err(unfinished));
            drop(timed);
            parks(
                || connect(&socket(address.domain()), &address).unwrap(),
                || listener.accept().unwrap(),
            );
        });
    }

    fn the_connect_of_a_shared_socket_is_cancellable() {
        in_each_domain(|address| {
            let (_listener, address, _first) = full_listener(address);
            is_cancellable(|| connect(&socket(address.domain()).try_clone().unwrap(), &address));
        });
    }
);

/// The call is made on the pool, however long the queue is. Then each duplicate stands for one
/// process: both find a connection ready, and one loses it.
#[test]
fn accept_leaves_the_carrier_free_when_other_processes_win() {
    ordinary_only!();
    for queued in [1, 8] {
        run_with(quiet(1), move || {
            let (listener, address) = listen();
            let _clients =
                Vec::from_iter((0..queued).map(|_| TcpStream::connect(address).unwrap()));
            listener.accept().unwrap();
            assert!(vt::metrics().compensators > 0);
            (1..queued).for_each(|_| drop(listener.accept().unwrap()));

            let _first = TcpStream::connect(address).unwrap();
            let acceptors = [(); 2].map(|()| {
                let duplicate = listener.try_clone().unwrap();
                vt::spawn(move || drop(duplicate.accept().unwrap()))
            });
            wait_until(|| acceptors.iter().any(|it| it.is_finished()));
            let _second = TcpStream::connect(address).unwrap();
            join_all(acceptors);
        });
    }
}

/// An OS thread watches the mode, as a holder that is about to read would find it.
#[test]
fn connect_never_changes_the_mode_of_a_socket_that_others_can_be_using() {
    ordinary_only!();
    for kind in [Kind::Udp, Kind::Tcp] {
        let (socket, _peer) = kind.pair();
        let socket = Arc::new(Socket::from(socket));
        let (shared, peer) = (Arc::clone(&socket), socket.peer_addr().unwrap());
        let connects = std::thread::spawn(move || {
            run_with(quiet(1), move || {
                (0..20_000).for_each(|_| drop(shared.connect(&peer)))
            });
        });
        while !connects.is_finished() {
            assert!(!flags_of(&socket).contains(OFlags::NONBLOCK), "{kind:?}");
        }
        connects.join().unwrap();
    }
}

/// The same holds before the socket has a peer, whichever way it was handed on.
#[test]
fn connect_never_changes_the_mode_of_a_new_socket_that_has_been_shared() {
    ordinary_only!();
    run_with(quiet(1), || {
        let (listener, address) = listen();
        for _ in 0..200 {
            let (client, is_connected) = (socket(Domain::IPV4), Flag::default());
            let is_watching = Flag::default();
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_connected.is_raised() {
                        is_watching.raise();
                        assert!(!flags_of(&client).contains(OFlags::NONBLOCK));
                    }
                });
                is_watching.hold_carrier();
                connect(&client, &address.into()).unwrap();
                is_connected.raise();
            });
            listener.accept().unwrap();
        }
    });
}

#[test]
fn only_the_connect_of_a_shared_socket_needs_the_pool() {
    ordinary_only!();
    let needs_pool = |share: fn(&Socket)| {
        run_with(quiet(1), move || {
            let (_listener, address) = listen();
            let client = socket(Domain::IPV4);
            share(&client);
            connect(&client, &address.into()).unwrap();
            vt::metrics().compensators > 0
        })
    };
    assert!(!needs_pool(|client| client.set_tcp_nodelay(true).unwrap()));
    assert!(needs_pool(|client| drop(client.try_clone().unwrap())));
    assert!(needs_pool(|_| drop(vt::spawn(|| ()))));
    assert!(needs_pool(|_| drop(std::thread::spawn(|| ()))));
    assert!(needs_pool(|_| vt::yield_now()));
    assert!(needs_pool(|_| vt::current().unpark()));
}

/// Each duplicate stands for one process. Both find the connection ready, and one loses it.
#[test]
fn a_cancellation_ends_an_accept_that_has_lost_its_connection() {
    ordinary_only!();
    run_with(quiet(1), || {
        for _ in 0..20 {
            let ((listener, address), token) = (listen(), vt::CancelToken::new());
            let _client = TcpStream::connect(address).unwrap();
            let acceptors = [(); 2].map(|()| {
                let (duplicate, token) = (listener.try_clone().unwrap(), token.clone());
                vt::spawn(move || token.run(|| duplicate.accept()).err()?.raw_os_error())
            });
            wait_until(|| acceptors.iter().any(|it| it.is_finished()));
            token.cancel();
            let mut errors = join_all(acceptors);
            errors.sort();
            assert_eq!(errors, [None, Some(libc::ECANCELED)]);
        }
    });
}
