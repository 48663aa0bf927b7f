//! Each case, with a small size and a large one. Sizes are in bytes, entries or calls.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use super::fs::{self, File};
use super::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use super::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use super::os::unix::fs::{FileExt, chown, chroot, symlink};
use super::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use super::process::Command;
use super::thread;
use crate::io::{Case, redirected};

const STREAM: [usize; 2] = [64, 1 << 20];
/// macOS takes no larger Unix datagram by default.
const DATAGRAM: [usize; 2] = [64, 2048];
const FILE: [usize; 2] = [4096, 4 << 20];
/// For a call that has no size: how many are made in a row.
const CALLS: [usize; 2] = [1, 16];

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
    ("stdout", STREAM, |size, rounds| {
        print(size, rounds, 1, io::stdout)
    }),
    ("stderr", STREAM, |size, rounds| {
        print(size, rounds, 2, io::stderr)
    }),
    ("tcp connect_timeout", CALLS, connect_timeout),
    (
        "unix datagram send_to and recv_from",
        DATAGRAM,
        unix_addressed,
    ),
    ("process spawn and wait", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || {
            Command::new("true").spawn()?.wait()
        })
    }),
    ("fs sync_all", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| file.sync_all())
    }),
    ("fs lock_shared", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| {
            file.lock_shared().and(file.unlock())
        })
    }),
    ("fs exists and symlink_metadata", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| {
            fs::exists(path).and(fs::symlink_metadata(path)).map(drop)
        })
    }),
    ("fs read_to_string", FILE, |size, rounds| {
        with_file(size, |path| time(rounds, || fs::read_to_string(path)))
    }),
    // It fails, as it must, but only after the same trip to the kernel.
    ("fs chroot to a file", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| chroot(path).or(Ok(())))
    }),
    ("tcp vectored write, peek and read", DATAGRAM, vectored),
    ("udp send_to, peek_from and recv_from", DATAGRAM, addressed),
    ("unix connection", STREAM, unix_connection),
    ("name lookup", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || "localhost:1".to_socket_addrs())
    }),
    ("process status", CALLS, |calls, rounds| {
        time(rounds * calls as u64, || Command::new("true").status())
    }),
    ("fs seek, write and sync", FILE, write_and_sync),
    ("fs set_len", FILE, |size, rounds| {
        on_file(1, rounds, |_, file| {
            file.set_len(size as u64).and(file.set_len(0))
        })
    }),
    ("fs lock", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| file.lock().and(file.unlock()))
    }),
    ("fs canonicalize", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| fs::canonicalize(path).map(drop))
    }),
    ("fs set attributes", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, file| {
            fs::set_permissions(path, file.metadata()?.permissions())?;
            file.set_modified(std::time::UNIX_EPOCH)?;
            chown(path, None, None)
        })
    }),
    ("fs link, rename and remove", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| {
            let [link, moved] = ["link", "moved"].map(|name| path.with_extension(name));
            symlink(path, &link)?;
            fs::hard_link(fs::read_link(&link)?, &moved)?;
            fs::rename(&link, &moved)?;
            fs::remove_file(moved)
        })
    }),
    (
        "fs create and remove directories",
        [1, 64],
        |depth, rounds| {
            on_file(1, rounds, |path, _| {
                let top = path.with_extension("tree");
                fs::create_dir_all(top.join("d/".repeat(depth)))?;
                fs::remove_dir_all(top)
            })
        },
    ),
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
        let ends = ends.each_ref().map(|end| stream_end((end, end)));
        Ok(round_trips(size, 1, ends))
    })
}

fn with_file(size: usize, run: impl FnOnce(&Path) -> Duration) -> Duration {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = directory.path().join("file");
    fs::write(&path, vec![1; size]).unwrap();
    run(&path)
}

fn on_file(calls: usize, rounds: u64, call: impl Fn(&Path, &File) -> io::Result<()>) -> Duration {
    with_file(0, |path| {
        let file = File::create(path).unwrap();
        time(rounds * calls as u64, || call(path, &file))
    })
}

fn write_and_sync(size: usize, rounds: u64) -> Duration {
    let contents = vec![2; size];
    on_file(1, rounds, |_, mut file| {
        file.rewind()?;
        file.write_all(&contents)?;
        file.sync_data()
    })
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

fn print<W: Write>(size: usize, rounds: u64, number: i32, stream: fn() -> W) -> Duration {
    let (mut reader, writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || io::copy(&mut reader, &mut io::sink()));
    let line = "x".repeat(size - 1);
    stream().flush().unwrap();
    redirected(number, writer, || {
        time(rounds, || writeln!(stream(), "{line}"))
    })
}
