//! Measures what a connection costs. The server is a process of its own, so that the
//! clients' memory is not counted.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use final_runtime as vt;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};
use vt::net::TcpStream;
use vt::process::{Child, Command, Stdio};

use crate::SMALL_READ_BUFFER;

pub(crate) fn measure(size: usize) -> Result<()> {
    let tungstenites_default = WebSocketConfig::default().read_buffer_size;
    for read_buffer in [tungstenites_default, SMALL_READ_BUFFER] {
        let mut server = Command::new(std::env::current_exe()?)
            .args(["--listen", "127.0.0.1:0", "--limit", &size.to_string()])
            .args(["--read-buffer", &read_buffer.to_string()])
            .stderr(Stdio::piped())
            .spawn()?;
        let report = vt::timeout(Duration::from_secs(120), || visit(&mut server, size));
        if report.is_err() {
            server.kill()?;
        }
        let (status, report) = (server.wait()?, report?);
        ensure!(status.success(), "the server ended with {status}");
        let buffer = read_buffer >> 10;
        writeln!(
            vt::io::stdout(),
            "{size} connections, with a read buffer of {buffer} KiB\n{report}"
        )?;
    }
    Ok(())
}

/// Fills the server, has everyone hear one text, and stops it.
fn visit(server: &mut Child, size: usize) -> Result<String> {
    let mut log = BufReader::new(server.stderr.take().context("no pipe")?).lines();
    let banner = log.next().context("the server did not start")??;
    let address = banner.strip_prefix("listening on ");
    let address = address.with_context(|| banner.clone())?;
    // A server whose log is not read would wait for room in the pipe.
    let log = vt::spawn(|| log.collect::<Result<Vec<_>, _>>());

    let id = server.id().to_string();
    let empty = resident_kib(&id)?;
    let each = || anyhow::Ok((resident_kib(&id)? - empty) / size as f64);
    let mut crowd = (0..size)
        .map(|_| connect(address))
        .collect::<Result<Vec<_>>>()?;
    let after_handshake = each()?;
    let text = Message::text("Can everyone hear me?");
    crowd[0].send(text.clone())?;
    for member in &mut crowd {
        ensure!(member.read()? == text, "a member heard something else");
    }
    let after_text = each()?;

    let signalled = Command::new("kill").args(["-TERM", &id]).status()?;
    ensure!(signalled.success(), "cannot stop the server");
    for mut member in crowd {
        ensure!(member.read()?.is_close(), "a member heard no goodbye");
    }
    let log = log
        .join()
        .expect("reading does not panic")?
        .join("\n  server: ");
    Ok(format!(
        "  after the handshake  {after_handshake:5.1} KiB each\n  \
           after hearing a text {after_text:5.1} KiB each\n  \
           server: {log}"
    ))
}

fn connect(address: &str) -> Result<WebSocket<TcpStream>> {
    let config = WebSocketConfig::default().read_buffer_size(SMALL_READ_BUFFER);
    let (url, socket) = (format!("ws://{address}/"), TcpStream::connect(address)?);
    let connected = tungstenite::client::client_with_config(url, socket, Some(config));
    let (member, _response) = connected.map_err(|error| anyhow!("no handshake: {error}"))?;
    Ok(member)
}

fn resident_kib(id: &str) -> Result<f64> {
    let ps = Command::new("ps").args(["-o", "rss=", "-p", id]).output();
    let kib = String::from_utf8(ps.context("cannot run ps")?.stdout)?;
    kib.trim().parse().context("ps gave no size")
}
