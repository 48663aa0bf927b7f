use std::io::{self, ErrorKind, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use final_runtime as vt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use vt::io::Ready;
use vt::net::{Shutdown, TcpStream};

use crate::harness::{connected_pair, everywhere};

#[test]
fn threads_and_futures_wait_for_each_other() {
    // ANCHOR: both_ways
    async fn fetch(id: u32) -> u32 {
        // Async code waits for blocking code,
        vt::spawn(move || id * 2).await.unwrap()
    }
    // and blocking code for async code.
    assert_eq!(vt::block_on(fetch(21)), 42);
    // ANCHOR_END: both_ways
}

// ANCHOR: adapter
/// A stream on which `set_nonblocking(true)` has been called.
struct Async(TcpStream);

impl AsyncRead for Async {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            match (&self.0).read(buf.initialize_unfilled()) {
                Err(e) if e.kind() == ErrorKind::WouldBlock => ready!(self.0.poll_readable(cx))?,
                result => return Poll::Ready(result.map(|length| buf.advance(length))),
            }
        }
    }
}
// ANCHOR_END: adapter

impl AsyncWrite for Async {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            match (&self.0).write(buf) {
                Err(e) if e.kind() == ErrorKind::WouldBlock => ready!(self.0.poll_writable(cx))?,
                result => return Poll::Ready(result),
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.0.shutdown(Shutdown::Write))
    }
}

#[test]
fn more_than_a_socket_holds_passes_through_tokios_traits() {
    everywhere(|| {
        let (near, far) = connected_pair();
        let [mut near, mut far] = [near, far].map(|stream| {
            stream.set_nonblocking(true).unwrap();
            Async(stream)
        });
        let sent = b"0123456".repeat(2 << 20);
        let mut received = Vec::new();
        vt::scope(|scope| {
            scope.spawn(|| vt::block_on(tokio::io::copy(&mut far, &mut received)).unwrap());
            vt::block_on(near.write_all(&sent)).unwrap();
            vt::block_on(near.shutdown()).unwrap();
        });
        assert!(received == sent);
        drop(far);
        assert_eq!(vt::block_on(near.read(&mut [0])).unwrap(), 0);
    });
}

#[test]
#[cfg(feature = "tokio")]
fn tokios_timers_work_in_its_context() {
    use std::time::Duration;

    // ANCHOR: tokio
    let late = vt::tokio::block_on(async {
        tokio::time::timeout(Duration::from_millis(1), std::future::pending::<()>()).await
    });
    assert!(late.is_err());
    // ANCHOR_END: tokio
}
