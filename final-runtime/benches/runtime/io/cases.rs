//! Each case, with a small size and a large one. Sizes are in bytes, or entries.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use super::fs::{self, File};
use super::io::{self, Read, Write};
use super::net::{TcpListener, TcpStream, UdpSocket};
use super::os::unix::fs::FileExt;
use super::os::unix::net::{UnixDatagram, UnixStream};
use super::process::Command;
use super::thread;
use crate::io::{Case, redirected};

const STREAM: [usize; 2] = [64, 1 << 20];
/// macOS takes no larger Unix datagram by default.
const DATAGRAM: [usize; 2] = [64, 2048];
const FILE: [usize; 2] = [4096, 4 << 20];

pub(crate) const ALL: &[(&str, [usize; 2], Case)] = &[
    ("tcp round trip", STREAM, tcp),
    ("tcp connection", STREAM, tcp_connection),
    ("unix round trip", STREAM, unix),
    ("pipe round trip", STREAM, pipes),
    ("udp round trip", DATAGRAM, udp),
    ("unix datagram round trip", DATAGRAM, unix_datagram),
    ("fs read", FILE, read),
    ("fs open and read", FILE, open_and_read),
    ("fs read_at", FILE, read_at),
    ("fs write", FILE, write),
    ("fs write_at", FILE, write_at),
    ("fs copy", FILE, copy),
    ("fs metadata", FILE, metadata),
    ("fs read_dir", [4, 1000], read_dir),
    ("process output", STREAM, output),
    ("stdin", STREAM, stdin),
    ("stdout", STREAM, stdout),
];

fn time<T>(rounds: u64, mut round: impl FnMut() -> io::Result<T>) -> Duration {
    let started = Instant::now();
    (0..rounds).for_each(|_| drop(black_box(round().unwrap())));
    started.elapsed()
}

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

fn tcp_pair(listener: &TcpListener) -> io::Result<[TcpStream; 2]> {
    Ok([
        TcpStream::connect(listener.local_addr()?)?,
        listener.accept()?.0,
    ])
}

fn tcp(size: usize, rounds: u64) -> Duration {
    let ends = tcp_pair(&TcpListener::bind("127.0.0.1:0").unwrap()).unwrap();
    ends.iter().for_each(|end| end.set_nodelay(true).unwrap());
    round_trips(
        size,
        rounds,
        ends.each_ref().map(|end| stream_end((end, end))),
    )
}

fn tcp_connection(size: usize, rounds: u64) -> Duration {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    time(rounds, || {
        let ends = tcp_pair(&listener)?;
        // A reset leaves no port waiting, of which there would soon be none left.
        socket2::SockRef::from(&ends[0]).set_linger(Some(Duration::ZERO))?;
        Ok(round_trips(
            size,
            1,
            ends.each_ref().map(|end| stream_end((end, end))),
        ))
    })
}

fn unix(size: usize, rounds: u64) -> Duration {
    let (near, far) = UnixStream::pair().unwrap();
    round_trips(
        size,
        rounds,
        [&near, &far].map(|end| stream_end((end, end))),
    )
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

fn with_file(size: usize, run: impl FnOnce(&Path) -> Duration) -> Duration {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = directory.path().join("file");
    fs::write(&path, vec![1; size]).unwrap();
    run(&path)
}

fn read(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| time(rounds, || fs::read(path)))
}

fn open_and_read(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        time(rounds, || File::open(path)?.read_to_end(&mut Vec::new()))
    })
}

fn read_at(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let (file, mut buf) = (File::open(path).unwrap(), vec![0; size]);
        time(rounds, || file.read_exact_at(&mut buf, 0))
    })
}

fn write(size: usize, rounds: u64) -> Duration {
    let contents = vec![2; size];
    with_file(0, |path| {
        time(rounds, || {
            fs::write(path, &contents).and_then(|()| fs::remove_file(path))
        })
    })
}

fn write_at(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let (file, buf) = (File::create(path).unwrap(), vec![2; size]);
        time(rounds, || file.write_all_at(&buf, 0))
    })
}

fn copy(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let copy = path.with_extension("copy");
        time(rounds, || {
            fs::copy(path, &copy).and_then(|_| fs::remove_file(&copy))
        })
    })
}

fn metadata(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| time(rounds, || fs::metadata(path)))
}

fn read_dir(entries: usize, rounds: u64) -> Duration {
    with_file(0, |path| {
        for entry in 1..entries {
            fs::hard_link(path, path.with_extension(entry.to_string())).unwrap();
        }
        time(rounds, || {
            fs::read_dir(path.parent().unwrap()).map(Iterator::count)
        })
    })
}

fn output(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        time(rounds, || Command::new("cat").arg(path).output())
    })
}

fn stdin(size: usize, rounds: u64) -> Duration {
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || io::copy(&mut io::repeat(1), &mut writer));
    let mut buf = vec![0; size];
    redirected(0, reader, || {
        time(rounds, || io::stdin().read_exact(&mut buf))
    })
}

fn stdout(size: usize, rounds: u64) -> Duration {
    let (mut reader, writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || io::copy(&mut reader, &mut io::sink()));
    let line = "x".repeat(size - 1);
    io::stdout().flush().unwrap();
    redirected(1, writer, || {
        time(rounds, || writeln!(io::stdout(), "{line}"))
    })
}
