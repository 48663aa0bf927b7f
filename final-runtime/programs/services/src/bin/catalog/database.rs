//! PostgreSQL, through tokio-postgres, with no tokio runtime.

use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use anyhow::{Context as _, Result, bail};
use final_runtime as vt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::config::Host;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, NoTls};
use vt::io::Ready;
use vt::net::{Shutdown, TcpStream};

pub(crate) struct Database {
    client: Client,
    /// The thread that moves the client's messages to and from the socket.
    driver: vt::Thread,
}

impl Database {
    pub(crate) fn connect(config: &Config) -> Result<Self> {
        let [Host::Tcp(host)] = config.get_hosts() else {
            bail!("--postgres must name one TCP host");
        };
        let port = config.get_ports().first().copied().unwrap_or(5432);
        let socket = TcpStream::connect((&**host, port)).context("cannot reach PostgreSQL")?;
        socket.set_nodelay(true)?;
        // ANCHOR: connect
        socket.set_nonblocking(true)?;
        // Logging in hashes the password 4,096 times, which would pin a debug build.
        let log_in = || vt::try_block_on(config.connect_raw(Async(socket), NoTls));
        let (client, connection) = vt::blocking(log_in)??;
        // If the connection fails, so do the client's calls.
        let driver = vt::spawn(|| drop(vt::try_block_on(connection)));
        // ANCHOR_END: connect
        let driver = driver.thread().clone();
        Ok(Self { client, driver })
    }

    // ANCHOR: query
    pub(crate) fn product(&self, id: i32) -> Result<Option<String>> {
        let query = "SELECT name FROM products WHERE id = $1";
        let rows = vt::try_block_on(self.client.query_typed(query, &[(&id, Type::INT4)]))??;
        Ok(rows.first().map(|row| row.try_get("name")).transpose()?)
    }
    // ANCHOR_END: query
}

impl Drop for Database {
    /// Left alone, the driver would keep the socket until an abandoned query was answered.
    fn drop(&mut self) {
        self.driver.cancel();
    }
}

/// A non-blocking socket, with tokio's traits.
struct Async(TcpStream);

/// Repeats `call` until it does not block, or `ready` says to wait.
fn retry<T>(
    mut call: impl FnMut() -> io::Result<T>,
    mut ready: impl FnMut() -> Poll<io::Result<()>>,
) -> Poll<io::Result<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => ready!(ready())?,
            result => return Poll::Ready(result),
        }
    }
}

impl AsyncRead for Async {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = || (&self.0).read(buffer.initialize_unfilled());
        retry(read, || self.0.poll_readable(cx)).map_ok(|amount| buffer.advance(amount))
    }
}

impl AsyncWrite for Async {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        retry(|| (&self.0).write(bytes), || self.0.poll_writable(cx))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.0.shutdown(Shutdown::Write))
    }
}
