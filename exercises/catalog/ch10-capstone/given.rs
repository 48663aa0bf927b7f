//! Sockets and a file server, in plain blocking style, on your runtime.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;

use mio::Interest;

use super::exercise::{blocking, spawn, wait_until_ready};

/// Tries `attempt`, and while it would block, waits and tries again.
fn retry<S: AsFd, R>(
    socket: &S,
    interest: Interest,
    mut attempt: impl FnMut(&S) -> io::Result<R>,
) -> io::Result<R> {
    loop {
        match attempt(socket) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                wait_until_ready(socket.as_fd(), interest)?;
            }
            result => return result,
        }
    }
}

/// A connection whose reads and writes park.
pub struct Socket(TcpStream);

impl Socket {
    /// Takes over a connected stream.
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        Ok(Self(stream))
    }
}

impl Read for &Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(&self.0, Interest::READABLE, |mut stream| {
            stream.read(buffer)
        })
    }
}

impl Write for &Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        retry(&self.0, Interest::WRITABLE, |mut stream| {
            stream.write(bytes)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Accepts `clients` connections, and gives each a thread. A request is a line with a
/// number in it, and the reply is the whole of that one of `files`.
pub fn serve(
    listener: &TcpListener,
    clients: usize,
    files: &[std::path::PathBuf],
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    for _ in 0..clients {
        let socket = Socket::new(retry(listener, Interest::READABLE, TcpListener::accept)?.0)?;
        let files = files.to_vec();
        spawn(move || {
            if let Err(error) = answer(&socket, &files) {
                eprintln!("the server dropped a client: {error}");
            }
        });
    }
    Ok(())
}

fn answer(mut socket: &Socket, files: &[std::path::PathBuf]) -> io::Result<()> {
    for line in BufReader::new(socket).lines() {
        let path = line?
            .parse()
            .ok()
            .and_then(|number: usize| files.get(number).cloned());
        let path = path.ok_or_else(|| io::Error::other("it asked for no file of ours"))?;
        socket.write_all(&blocking(|| std::fs::read(path))?)?;
    }
    Ok(())
}
