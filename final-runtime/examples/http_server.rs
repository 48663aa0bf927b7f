//! A keep-alive HTTP/1.1 server with one virtual thread for each connection.
//!
//! ```text
//! cargo run --release --example http_server -- 127.0.0.1:8080
//! wrk -t1 -c10000 -d10s http://127.0.0.1:8080/
//! ```
//!
//! Each reply names the thread that serves its connection. With `std::net` in the import,
//! the same code parks too, but `vt::net` makes fewer system calls and has a longer queue
//! of connections. With `std::thread` as well, it runs on OS threads.

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use final_runtime as thread;
use final_runtime::net::{Shutdown, TcpListener, TcpStream};

const MAX_HEAD_BYTES: usize = 8192;
const MAX_HEADERS: usize = 64;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let Err(error) = listen(&address) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("cannot serve on {address}: {error}");
    ExitCode::FAILURE
}

fn listen(address: &str) -> io::Result<()> {
    // Each connection is a descriptor, and shells often allow only 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let listener = TcpListener::bind(address)?;
    println!("listening on http://{}", listener.local_addr()?);

    let acceptor = thread::Builder::new()
        .name("acceptor".into())
        .spawn(move || {
            for stream in listener.incoming() {
                match stream {
                    // A client that hangs up is no news, so `serve`'s error is dropped.
                    Ok(stream) => drop(thread::spawn(move || serve(stream))),
                    Err(error) => {
                        eprintln!("accept failed: {error}");
                        thread::sleep(Duration::from_millis(100));
                    }
                }
            }
        })?;
    acceptor
        .join()
        .map_err(|_| io::Error::other("the acceptor panicked"))
}

/// Answers one connection's requests, in order, until either side is done.
fn serve(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(IDLE_TIMEOUT))?;
    stream.set_write_timeout(Some(IDLE_TIMEOUT))?;
    let greeting = format!("Hello from {:?}\n", thread::current().id());

    let mut received = Vec::new();
    let mut reply = Vec::new();
    loop {
        let request = match parse(&received) {
            Ok(Some(request)) => request,
            Ok(None) => {
                let mut chunk = [0; 1024];
                match stream.read(&mut chunk)? {
                    0 => return Ok(()),
                    read => received.extend_from_slice(&chunk[..read]),
                }
                continue;
            }
            Err(status) => return refuse(stream, status),
        };

        if request.expects_continue {
            stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        // Skip the request and its body. What follows them is the next request.
        let buffered = request
            .body_len
            .min((received.len() - request.head_len) as u64);
        received.drain(..request.head_len + buffered as usize);
        if buffered < request.body_len {
            io::copy(
                &mut (&stream).take(request.body_len - buffered),
                &mut io::sink(),
            )?;
        }

        reply.clear();
        write_head(&mut reply, "200 OK", greeting.len(), request.keep_alive)?;
        if request.wants_body {
            reply.extend_from_slice(greeting.as_bytes());
        }
        stream.write_all(&reply)?;
        if !request.keep_alive {
            return Ok(());
        }
    }
}

struct Request {
    head_len: usize,
    body_len: u64,
    wants_body: bool,
    keep_alive: bool,
    expects_continue: bool,
}

/// The request at the start of `bytes` if its head is complete, or a status to refuse with.
fn parse(bytes: &[u8]) -> Result<Option<Request>, &'static str> {
    const TOO_LARGE: &str = "431 Request Header Fields Too Large";
    const MALFORMED: &str = "400 Bad Request";

    if bytes.is_empty() {
        return Ok(None);
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let head_len = match head.parse(bytes) {
        Ok(httparse::Status::Complete(len)) => len,
        Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD_BYTES => return Ok(None),
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            return Err(TOO_LARGE);
        }
        Err(_) => return Err(MALFORMED),
    };

    let values = |name: &'static str| {
        let named = head
            .headers
            .iter()
            .filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.flat_map(|header| {
            header
                .value
                .split(|&byte| byte == b',')
                .map(<[u8]>::trim_ascii)
        })
    };
    let has =
        |name, value: &str| values(name).any(|item| item.eq_ignore_ascii_case(value.as_bytes()));
    if values("transfer-encoding").next().is_some() {
        return Err("411 Length Required");
    }
    let mut lengths = values("content-length");
    let body_len = match (lengths.next(), lengths.next()) {
        (None, _) => 0,
        (Some(digits), None) if digits.iter().all(u8::is_ascii_digit) => {
            String::from_utf8_lossy(digits)
                .parse()
                .map_err(|_| MALFORMED)?
        }
        _ => return Err(MALFORMED),
    };
    let is_1_1 = head.version == Some(1);
    Ok(Some(Request {
        head_len,
        body_len,
        wants_body: head.method != Some("HEAD"),
        keep_alive: !has("connection", "close") && (is_1_1 || has("connection", "keep-alive")),
        expects_continue: is_1_1 && has("expect", "100-continue"),
    }))
}

fn write_head(to: &mut Vec<u8>, status: &str, body_len: usize, keep_alive: bool) -> io::Result<()> {
    let connection = if keep_alive { "keep-alive" } else { "close" };
    write!(
        to,
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {body_len}\r\n\
         Connection: {connection}\r\n\r\n"
    )
}

fn refuse(mut stream: TcpStream, status: &str) -> io::Result<()> {
    let mut reply = Vec::new();
    write_head(&mut reply, status, 0, false)?;
    stream.write_all(&reply)?;
    // Closing with bytes unread would reset the connection, and lose the reply.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream.take(1 << 20), &mut io::sink()).map(drop)
}
