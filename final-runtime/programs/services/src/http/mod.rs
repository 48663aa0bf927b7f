//! Keep-alive HTTP/1.1 on any stream: `GET` only, with a deadline for each request.

mod request;

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::time::Duration;

use anyhow::Result;
use final_runtime as vt;
use vt::CancelToken;

use crate::log;
use request::{parse, read_head};

const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an idle connection outlives the order to close, for a request on its way.
const LAST_CALL: Duration = Duration::from_millis(250);

/// A status, and a line of text.
pub struct Response {
    status: &'static str,
    body: String,
}

impl Response {
    /// A success.
    pub fn ok(line: &str) -> Self {
        let (status, body) = ("200 OK", format!("{line}\n"));
        Self { status, body }
    }

    /// A failure, such as `"404 Not Found"`.
    pub fn error(status: &'static str) -> Self {
        let body = format!("{status}\n");
        Self { status, body }
    }
}

/// Answers requests with `route` until the client is done, or `closing` is cancelled.
/// Reading a request and routing it may take `deadline`, and so may writing the answer.
// ANCHOR: serve
pub fn serve(
    stream: impl Read + Write,
    closing: &CancelToken,
    deadline: Duration,
    route: impl Fn(&str) -> Result<Response>,
) -> io::Result<()> {
    let stream = &mut BufReader::new(stream);
    // The token covers only this wait, so a request that has begun is finished.
    while request_begins(stream, closing)? {
        let (response, keep_alive) = vt::timeout(deadline, || answer(stream, &route))?;
        let keep_alive = keep_alive && !closing.is_cancelled();
        vt::timeout(deadline, || write(stream.get_mut(), &response, keep_alive))?;
        if !keep_alive {
            break;
        }
    }
    Ok(())
}

fn request_begins(stream: &mut impl BufRead, closing: &CancelToken) -> io::Result<bool> {
    let mut wait = |time| vt::timeout(time, || stream.fill_buf().map(|bytes| !bytes.is_empty()));
    let begun = match closing.run(|| wait(IDLE_TIMEOUT)) {
        // A cancelled read loses nothing, even in the middle of a TLS record.
        Err(error) if vt::is_cancelled(&error) && closing.is_cancelled() => wait(LAST_CALL),
        begun => begun,
    };
    match begun {
        Err(error) if vt::is_cancelled(&error) || is_hang_up(&error) => Ok(false),
        begun => begun,
    }
}
// ANCHOR_END: serve

/// Many clients close without the goodbye that TLS asks for.
fn is_hang_up(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionReset, UnexpectedEof};
    matches!(error.kind(), UnexpectedEof | ConnectionReset)
}

/// The response to the next request, and whether another may follow it.
fn answer(
    stream: &mut impl BufRead,
    route: impl Fn(&str) -> Result<Response>,
) -> io::Result<(Response, bool)> {
    let request = match read_head(stream) {
        Ok(head) => parse(&head),
        Err(error) if vt::is_cancelled(&error) => Err("408 Request Timeout"),
        Err(error) => return Err(error),
    };
    let request = match request {
        Ok(request) => request,
        Err(status) => return Ok((Response::error(status), false)),
    };
    let response = route(&request.path).unwrap_or_else(|error| {
        log(format_args!("{:?}: {error:#}", request.path));
        // A crate may hide the cancellation in an error of its own, so ask the clock.
        match vt::checkpoint() {
            Ok(()) => Response::error("500 Internal Server Error"),
            Err(_) => Response::error("504 Gateway Timeout"),
        }
    });
    Ok((response, request.keep_alive))
}

fn write(stream: &mut impl Write, response: &Response, keep_alive: bool) -> io::Result<()> {
    let Response { status, body } = response;
    let connection = if keep_alive { "keep-alive" } else { "close" };
    // In one piece, since each write is a TLS record and a packet.
    let message = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: {connection}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(message.as_bytes())?;
    stream.flush()
}
