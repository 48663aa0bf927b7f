//! Reads the head of a request, and refuses what is not a plain `GET`.

use std::io::{self, BufRead, Read};

const MAX_HEAD_BYTES: u64 = 8192;
const MAX_HEADERS: usize = 64;

pub(super) struct Request {
    pub(super) path: String,
    pub(super) keep_alive: bool,
}

/// Reads as far as an empty line, the size limit or the end of the stream.
pub(super) fn read_head(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut stream, mut head) = (stream.take(MAX_HEAD_BYTES), Vec::new());
    while stream.read_until(b'\n', &mut head)? > 0 {
        if head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n") {
            break;
        }
    }
    Ok(head)
}

/// The request, or the status to refuse it with.
pub(super) fn parse(head: &[u8]) -> Result<Request, &'static str> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match request.parse(head) {
        Ok(httparse::Status::Complete(_)) => {}
        Ok(_) if head.len() as u64 == MAX_HEAD_BYTES => {
            return Err("431 Request Header Fields Too Large");
        }
        _ => return Err("400 Bad Request"),
    }
    let values = |name: &'static str| {
        let headers = request.headers.iter();
        let named = headers.filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.flat_map(|header| header.value.split(|&byte| byte == b','))
    };
    let has_body = values("transfer-encoding").next().is_some()
        || values("content-length").any(|length| length != b"0");
    if request.method != Some("GET") || has_body {
        return Err("501 Not Implemented");
    }
    let last = values("connection").any(|word| word.trim_ascii().eq_ignore_ascii_case(b"close"));
    Ok(Request {
        path: request.path.unwrap_or_default().to_owned(),
        keep_alive: request.version == Some(1) && !last,
    })
}
