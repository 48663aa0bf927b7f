//! Network clients. Each server keeps its answers back until all requests have arrived.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use final_runtime as vt;
use lettre::Transport;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::peers::{Gate, with_server};
use crate::probe::{Outcome, Scene};

fn serve_http(mut stream: impl Read + Write, gate: &Gate) -> Outcome {
    for line in BufReader::new(&mut stream).lines() {
        if line?.is_empty() {
            break;
        }
    }
    gate.pass();
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello")?;
    Ok(stream.flush()?)
}

/// `get` fetches the text at a URL.
fn http(waits: usize, get: impl Fn(String) -> Outcome<String> + Send + Sync + 'static) -> Scene {
    with_server(waits, serve_http, move |probe, address| {
        assert_eq!(probe.wait(|| get(format!("http://{address}/")))?, "hello");
        Ok(())
    })
}

pub(crate) fn attohttpc(waits: usize) -> Scene {
    http(waits, |url| {
        let no_proxy = attohttpc::ProxySettings::builder().build();
        let response = attohttpc::get(url).proxy_settings(no_proxy).send()?;
        Ok(String::from_utf8(response.bytes()?)?)
    })
}

pub(crate) fn minreq(waits: usize) -> Scene {
    http(waits, |url| Ok(minreq::get(url).send()?.as_str()?.into()))
}

fn reqwest_client() -> reqwest::blocking::Client {
    let builder = reqwest::blocking::Client::builder();
    builder.no_proxy().timeout(None).build().unwrap()
}

pub(crate) fn reqwest(waits: usize) -> Scene {
    let client = OnceLock::new();
    http(waits, move |url| {
        Ok(client.get_or_init(reqwest_client).get(url).send()?.text()?)
    })
}

/// The client's own thread, which runs tokio, shares the one carrier with its callers.
pub(crate) fn reqwest_adopted(waits: usize) -> Scene {
    let client = OnceLock::new();
    with_server(waits, serve_http, move |probe, address| {
        let client = client.get_or_init(|| vt::adopt(reqwest_client));
        let request = client.get(format!("http://{address}/"));
        assert_eq!(probe.wait(|| request.send()?.text())?, "hello");
        Ok(())
    })
}

/// A new certificate for 127.0.0.1, and its key.
fn self_signed() -> (CertificateDer<'static>, PrivateKeyDer<'static>) {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
        -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
        -addext basicConstraints=CA:FALSE -out cert.pem -keyout key.pem";
    let mut openssl = Command::new("openssl");
    openssl.args(arguments.split(' ')).current_dir(&folder);
    let output = openssl.output().expect("openssl is not installed");
    assert!(output.status.success(), "{output:?}");
    (
        CertificateDer::from_pem_file(folder.path().join("cert.pem")).unwrap(),
        PrivateKeyDer::from_pem_file(folder.path().join("key.pem")).unwrap(),
    )
}

pub(crate) fn ureq(waits: usize) -> Scene {
    let (certificate, key) = self_signed();
    let roots = RootCerts::new_with_certs(&[Certificate::from_der(&certificate).to_owned()]);
    #[expect(deprecated, reason = "ring builds much faster than aws-lc")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring.clone());
    let tls = tls.root_certs(roots).build();
    let config = ureq::Agent::config_builder().proxy(None).tls_config(tls);
    let agent = config.build().new_agent();

    let server = rustls::ServerConfig::builder_with_provider(ring);
    let server = server.with_safe_default_protocol_versions().unwrap();
    let server = server.with_no_client_auth();
    let server = Arc::new(server.with_single_cert(vec![certificate], key).unwrap());
    let serve = move |stream, gate: &Gate| {
        let connection = rustls::ServerConnection::new(server.clone())?;
        serve_http(rustls::StreamOwned::new(connection, stream), gate)
    };
    with_server(waits, serve, move |probe, address| {
        let mut response = probe.wait(|| agent.get(format!("https://{address}/")).call())?;
        assert_eq!(response.body_mut().read_to_string()?, "hello");
        Ok(())
    })
}

pub(crate) fn tungstenite(waits: usize) -> Scene {
    let serve = |stream, gate: &Gate| {
        let mut socket = tungstenite::accept(stream)?;
        let message = socket.read()?;
        gate.pass();
        Ok(socket.send(message)?)
    };
    with_server(waits, serve, |probe, address| {
        let (mut socket, _) = tungstenite::connect(format!("ws://{address}/"))?;
        socket.send("hello".into())?;
        assert_eq!(probe.wait(|| socket.read())?, "hello".into());
        Ok(())
    })
}

pub(crate) fn socket2(waits: usize) -> Scene {
    let serve = |mut stream: TcpStream, gate: &Gate| {
        gate.pass();
        Ok(stream.write_all(b"!")?)
    };
    with_server(waits, serve, |probe, address| {
        let mut socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None)?;
        socket.connect(&address.into())?;
        let mut byte = [0];
        assert_eq!(probe.wait(|| socket.read(&mut byte))?, 1);
        assert_eq!(&byte, b"!");
        Ok(())
    })
}

pub(crate) fn suppaftp(waits: usize) -> Scene {
    let serve = |mut stream: TcpStream, gate: &Gate| {
        stream.write_all(b"220 ready\r\n")?;
        BufReader::new(&stream).read_line(&mut String::new())?;
        gate.pass();
        Ok(stream.write_all(b"257 \"/hello\"\r\n")?)
    };
    with_server(waits, serve, |probe, address| {
        let mut ftp = suppaftp::FtpStream::connect(address)?;
        assert_eq!(probe.wait(|| ftp.pwd())?, "/hello");
        Ok(())
    })
}

fn serve_smtp(stream: TcpStream, gate: &Gate) -> Outcome {
    (&stream).write_all(b"220 ready\r\n")?;
    let mut in_message = false;
    for line in BufReader::new(&stream).lines() {
        let reply = match line?.as_str() {
            "." => {
                gate.pass();
                in_message = false;
                "250 queued\r\n"
            }
            _ if in_message => continue,
            "DATA" => {
                in_message = true;
                "354 go on\r\n"
            }
            "QUIT" => "221 bye\r\n",
            _ => "250 ok\r\n",
        };
        (&stream).write_all(reply.as_bytes())?;
    }
    Ok(())
}

pub(crate) fn lettre(waits: usize) -> Scene {
    with_server(waits, serve_smtp, |probe, address| {
        let smtp = lettre::SmtpTransport::builder_dangerous(address.ip().to_string());
        let smtp = smtp.port(address.port()).build();
        let recipients = vec!["reader@example.test".parse()?];
        let envelope = lettre::address::Envelope::new(None, recipients)?;
        let response = probe.wait(|| smtp.send_raw(&envelope, b"hello"))?;
        assert_eq!(response.first_line(), Some("queued"));
        Ok(())
    })
}
