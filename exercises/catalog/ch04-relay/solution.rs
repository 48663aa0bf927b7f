//! The heart of a TCP proxy.

use std::io;
// FAULT
use std::net::Shutdown;
use std::sync::Arc;
// END

use ch04_poller as vt;
use vt::net::TcpStream;

/// Joins two connections. Returns the bytes sent by the client, and by the server.
pub fn relay(client: TcpStream, server: TcpStream) -> io::Result<(u64, u64)> {
    // HOLE: copy both ways, until both have ended or one has failed
    let ends = Arc::new((client, server));
    let theirs = Arc::clone(&ends);
    let up = vt::spawn(move || pump(&theirs.0, &theirs.1));
    let down = pump(&ends.1, &ends.0);
    let up = up.join().expect("`pump` does not panic");
    Ok((up?, down?))
    // END
}
// FAULT

/// Copies one direction, and passes on the way that it ended.
fn pump(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<u64> {
    let copied = io::copy(&mut from, &mut to);
    // A shutdown fails if the connection has gone already, which is just as good.
    if copied.is_ok() {
        _ = to.shutdown(Shutdown::Write);
    } else {
        // The other pump may be parked on either socket.
        _ = from.shutdown(Shutdown::Both);
        _ = to.shutdown(Shutdown::Both);
    }
    copied
}
// END
