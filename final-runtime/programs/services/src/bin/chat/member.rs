//! One connection. A `WebSocket` cannot be split, so one thread serves both directions.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use final_runtime as vt;
use tungstenite::protocol::frame::coding::CloseCode;
use tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tungstenite::{Error, Message};
use vt::CancelToken;
use vt::net::TcpStream;

use crate::room::{Room, Seat};

type WebSocket<'a> = tungstenite::WebSocket<&'a TcpStream>;

/// How long a client may take over its handshake, or leave no room to write.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn serve(
    socket: &TcpStream,
    config: WebSocketConfig,
    room: &Room,
    closing: &CancelToken,
) -> Result<()> {
    socket.set_nodelay(true)?;
    // First, so that a client hears everything that is said after its handshake.
    let seat = room.join();
    let handshake = || {
        tungstenite::accept_with_config(socket, Some(config))
            .map_err(|error| anyhow!("no handshake: {error}"))
    };
    let mut peer = closing.run(|| vt::timeout(PATIENCE, handshake))?;

    // From here on, half a message must not hold the thread in `read`.
    socket.set_nonblocking(true)?;
    closing.run(|| converse(&mut peer, &seat))?;
    if !peer.can_write() {
        return Ok(());
    }
    unless_blocked(peer.close(Some(CloseFrame {
        code: CloseCode::Away,
        reason: "the server is stopping".into(),
    })))?;
    flush(&mut peer)
}

/// Returns when the client closes, or on being cancelled.
// ANCHOR: converse
fn converse(peer: &mut WebSocket, seat: &Seat) -> Result<()> {
    let socket = *peer.get_ref();
    while vt::checkpoint().is_ok() {
        match unless_blocked(peer.read())? {
            Some(Message::Text(text)) => {
                seat.say(&text);
                // Let the others pass it on, before their inboxes get another.
                vt::yield_now();
            }
            Some(Message::Close(_)) => return flush(peer),
            Some(_) => {}
            // Only now is tungstenite's buffer used up, so that readiness tells all.
            None => vt::select! {
                readable(*socket) -> ready => ready?,
                recv(seat.inbox) -> text => {
                    unless_blocked(peer.write(Message::Text(text.context("too far behind")?)))?;
                }
                cancelled -> _cause => {}
            },
        }
        for text in seat.inbox.try_iter().take(seat.inbox.len()) {
            unless_blocked(peer.write(Message::Text(text)))?;
        }
        flush(peer)?;
    }
    Ok(())
}
// ANCHOR_END: converse

fn flush(peer: &mut WebSocket) -> Result<()> {
    let socket = *peer.get_ref();
    loop {
        match unless_blocked(peer.flush()) {
            Ok(Some(())) | Err(Error::ConnectionClosed) => return Ok(()),
            Ok(None) => vt::select! {
                writable(*socket) -> ready => ready?,
                timeout(PATIENCE) => bail!("the client has stopped reading"),
            },
            Err(error) => return Err(error.into()),
        }
    }
}

/// `None` if the socket would block. tungstenite keeps what it has half read or written.
fn unless_blocked<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
