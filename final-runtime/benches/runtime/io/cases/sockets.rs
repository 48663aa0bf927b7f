//! Sockets, and pipes, which are used in the same way.

use std::time::Duration;

use super::io::{self, IoSlice, IoSliceMut, Read, Write};
use super::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use super::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use super::thread;
use crate::io::case::{CALLS, Case, STREAM, time, with_file};

/// macOS takes no larger Unix datagram by default.
const DATAGRAM: [usize; 2] = [64, 2048];

pub(super) const CASES: &[Case] = &[
    ("tcp round trip", STREAM, tcp),
    ("tcp connection", STREAM, tcp_connection),
    ("unix round trip", STREAM, unix),
    ("pipe round trip", STREAM, pipes),
    ("udp round trip", DATAGRAM, udp),
    ("unix datagram round trip", DATAGRAM, unix_datagram),
    ("tcp connect_timeout", CALLS, connect_timeout),
    (
        "unix datagram send_to and recv_from",
        DATAGRAM,
        unix_addressed,
    ),
    ("tcp vectored write, peek and read", DATAGRAM, vectored),
    ("udp send_to, peek_from and recv_from", DATAGRAM, addressed),
    ("unix connection", STREAM, unix_connection),
    ("name lookup", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || "localhost:1".to_socket_addrs())
    }),
];

/// Two threads take turns. An end sends the buffer if it is told to, and else fills it.
fn round_trips(
    size: usize,
    rounds: u64,
    [mut near, mut far]: [impl FnMut(bool, &mut [u8]) -> io::Result<()> + Send; 2],
) -> Duration {
    let (mut request, mut echo) = (vec![1; size], vec![0; size]);
    thread::scope(|scope| {
        scope.spawn(|| {
            time(rounds, || {
                far(false, &mut echo).and_then(|()| far(true, &mut echo))
            })
        });
        time(rounds, || {
            near(true, &mut request).and_then(|()| near(false, &mut request))
        })
    })
}

fn stream_end(
    (mut input, mut output): (impl Read + Send, impl Write + Send),
) -> impl FnMut(bool, &mut [u8]) -> io::Result<()> + Send {
    move |send, buf| {
        if send {
            output.write_all(buf)
        } else {
            input.read_exact(buf)
        }
    }
}

fn over_connection(
    size: usize,
    rounds: u64,
    ends: [impl Read + Write + Send + Copy; 2],
) -> Duration {
    round_trips(size, rounds, ends.map(|end| stream_end((end, end))))
}

fn tcp_pair(listener: &TcpListener) -> io::Result<[TcpStream; 2]> {
    Ok([
        TcpStream::connect(listener.local_addr()?)?,
        listener.accept()?.0,
    ])
}

fn tcp(size: usize, rounds: u64) -> Duration {
    let ends = tcp_pair(&TcpListener::bind("127.0.0.1:0").unwrap()).unwrap();
    ends.iter().for_each(|end| end.set_nodelay(true).unwrap());
    over_connection(size, rounds, ends.each_ref())
}

fn tcp_connection(size: usize, rounds: u64) -> Duration {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    time(rounds, || {
        let ends = tcp_pair(&listener)?;
        // A reset leaves no port waiting, of which there would soon be none left.
        socket2::SockRef::from(&ends[0]).set_linger(Some(Duration::ZERO))?;
        Ok(over_connection(size, 1, ends.each_ref()))
    })
}

fn unix(size: usize, rounds: u64) -> Duration {
    let (near, far) = UnixStream::pair().unwrap();
    over_connection(size, rounds, [&near, &far])
}

fn pipes(size: usize, rounds: u64) -> Duration {
    let (out, back) = (io::pipe().unwrap(), io::pipe().unwrap());
    round_trips(
        size,
        rounds,
        [(back.0, out.1), (out.0, back.1)].map(stream_end),
    )
}

fn udp(size: usize, rounds: u64) -> Duration {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    near.connect(far.local_addr().unwrap()).unwrap();
    far.connect(near.local_addr().unwrap()).unwrap();
    let end = |end: UdpSocket| {
        move |send, buf: &mut [u8]| if send { end.send(buf) } else { end.recv(buf) }.map(drop)
    };
    round_trips(size, rounds, [near, far].map(end))
}

fn unix_datagram(size: usize, rounds: u64) -> Duration {
    let (near, far) = UnixDatagram::pair().unwrap();
    let end = |end: UnixDatagram| {
        move |send, buf: &mut [u8]| if send { end.send(buf) } else { end.recv(buf) }.map(drop)
    };
    round_trips(size, rounds, [near, far].map(end))
}

fn vectored(size: usize, rounds: u64) -> Duration {
    let [mut near, mut far] = tcp_pair(&TcpListener::bind("127.0.0.1:0").unwrap()).unwrap();
    near.set_nodelay(true).unwrap();
    let mut buf = vec![1; size];
    time(rounds, || {
        let mut due = near.write_vectored(&[IoSlice::new(&buf[..size / 2]); 2])?;
        far.peek(&mut buf)?;
        while due > 0 {
            due -= far.read_vectored(&mut [IoSliceMut::new(&mut buf)])?;
        }
        Ok(())
    })
}

fn addressed(size: usize, rounds: u64) -> Duration {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (address, mut buf) = (socket.local_addr().unwrap(), vec![1; size]);
    time(rounds, || {
        socket.send_to(&buf, address)?;
        socket.peek_from(&mut buf)?;
        socket.recv_from(&mut buf)
    })
}

fn connect_timeout(calls: usize, rounds: u64) -> Duration {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    time(rounds * calls as u64, || {
        let client = TcpStream::connect_timeout(&listener.local_addr()?, Duration::from_secs(60))?;
        socket2::SockRef::from(&client).set_linger(Some(Duration::ZERO))?;
        listener.accept().map(drop)
    })
}

fn unix_addressed(size: usize, rounds: u64) -> Duration {
    with_file(0, |path| {
        let (path, mut buf) = (path.with_extension("socket"), vec![1; size]);
        let socket = UnixDatagram::bind(&path).unwrap();
        time(rounds, || {
            socket
                .send_to(&buf, &path)
                .and_then(|_| socket.recv_from(&mut buf))
        })
    })
}

fn unix_connection(size: usize, rounds: u64) -> Duration {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    time(rounds, || {
        let ends = [UnixStream::connect(&path)?, listener.accept()?.0];
        Ok(over_connection(size, 1, ends.each_ref()))
    })
}
