use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, Barrier};
use std::thread;

use rustls::crypto::ring;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::TempDir;

use crate::harness::*;

const HTTPS: &str = env!("CARGO_BIN_EXE_https");
const GET: &str = "GET / HTTP/1.1\r\n\r\n";
const HALF_A_GET: &str = "GET / HTTP/1.1\r\n";
const HELLO: &str = "Hello over TLS\n";

/// A client for what curl cannot do: stop half-way, or sit idle.
type Client = StreamOwned<ClientConnection, TcpStream>;

/// A folder with a new certificate and its key.
struct Site(TempDir);

impl Site {
    /// `None` if the test is skipped.
    fn new() -> Option<Self> {
        if lacks(&["curl", "openssl"]) {
            return None;
        }
        let folder = TempDir::new().unwrap();
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
            -pkeyopt ec_param_enc:named_curve \
            -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE -out cert.pem -keyout key.pem";
        let mut openssl = Command::new("openssl");
        stdout_of(openssl.args(arguments.split(' ')).current_dir(&folder));
        Some(Self(folder))
    }

    fn serve(&self, options: &[&str]) -> Service {
        let mut https = program(HTTPS);
        https.current_dir(&self.0);
        https.args(["--cert", "cert.pem", "--key", "key.pem"]);
        Service::start(https.args(options))
    }

    fn curl(&self, service: &Service, path: &str) -> Command {
        let mut curl = curl();
        curl.current_dir(&self.0).args(["--cacert", "cert.pem"]);
        curl.arg(format!("https://{}{path}", service.address));
        curl
    }

    /// A client that has been answered once, and so has certainly been accepted.
    #[expect(deprecated, reason = "the server is on ring too")]
    fn client(&self, service: &Service) -> Client {
        let mut roots = RootCertStore::empty();
        let certificate = CertificateDer::from_pem_file(self.0.path().join("cert.pem"));
        roots.add(certificate.unwrap()).unwrap();
        let config = ClientConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = Arc::new(config.with_no_client_auth());
        let tls = ClientConnection::new(config, "127.0.0.1".try_into().unwrap());
        let mut client = StreamOwned::new(tls.unwrap(), service.connect());
        assert!(exchange(&mut client, GET).unwrap().ends_with(HELLO));
        client
    }
}

fn send(client: &mut Client, text: &str) -> io::Result<()> {
    client.write_all(text.as_bytes())?;
    client.flush()
}

/// The response, which is empty if the server closed in good order without one.
fn exchange(client: &mut Client, request: &str) -> io::Result<String> {
    send(client, request)?;
    let mut response = String::new();
    while !response.ends_with("\r\n\r\n") && client.read_line(&mut response)? > 0 {}
    client.read_line(&mut response)?;
    Ok(response)
}

#[test]
fn curl_is_answered_and_its_connection_is_kept_alive() {
    let Some(site) = Site::new() else { return };
    let service = site.serve(&NO_HURRY);
    let mut curl = site.curl(&service, "/{,missing,sleep/1}");
    assert_eq!(
        stdout_of(curl.args(["--write-out", "%{http_code} %{num_connects}\n"])),
        format!("{HELLO}200 1\n404 Not Found\n404 0\nSlept\n200 0\n")
    );
    service.stop();
}

#[test]
fn both_sides_of_a_handshake_fit_the_default_stack_in_a_debug_build() {
    let Some(site) = Site::new() else { return };
    let service = site.serve(&NO_HURRY);
    let runtime = final_runtime::Runtime::new().unwrap();
    let service = runtime.run(move || {
        assert!(!site.client(&service).conn.is_handshaking());
        service
    });
    service.stop();
}

#[test]
fn bad_requests_are_refused_and_the_service_goes_on() {
    let Some(site) = Site::new() else { return };
    let service = site.serve(&NO_HURRY);
    let huge = format!("{HALF_A_GET}X: {}\r\n\r\n", "x".repeat(20_000));
    for (request, status) in [
        ("\0\r\n\r\n", "400"),
        (&huge, "431"),
        ("POST / HTTP/1.1\r\n\r\n", "501"),
        ("GET / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", "501"),
    ] {
        let response = exchange(&mut site.client(&service), request).unwrap();
        assert_eq!(&response[9..12], status);
        assert!(response.contains("Connection: close"));
    }
    let mut without_tls = service.connect();
    without_tls.write_all(GET.as_bytes()).unwrap();
    let mut reply = Vec::new();
    without_tls.read_to_end(&mut reply).unwrap();
    assert_eq!(reply[0], u8::from(rustls::ContentType::Alert));
    assert!(stdout_of(&mut site.curl(&service, "/")).starts_with(HELLO));
    service.stop();
}

#[test]
fn a_client_past_the_limit_waits_for_another_to_leave() {
    const CURL_TIMED_OUT: Option<i32> = Some(28);
    let Some(site) = Site::new() else { return };
    let service = site.serve(&["--limit", "2"]);
    let (first, _second) = (site.client(&service), site.client(&service));
    let third = output_of(site.curl(&service, "/").args(["--max-time", "1"]));
    assert_eq!(third.status.code(), CURL_TIMED_OUT);
    drop(first);
    assert!(stdout_of(&mut site.curl(&service, "/")).starts_with(HELLO));
    // The acceptor is now waiting for a slot, and must still hear the signal.
    let _third = site.client(&service);
    service.stop();
}

#[test]
fn the_deadline_ends_a_slow_route_and_a_slow_request() {
    let Some(site) = Site::new() else { return };
    let service = site.serve(&["--deadline", "1000"]);
    let (mut slow, mut unlucky) = (site.client(&service), site.client(&service));
    send(&mut slow, HALF_A_GET).unwrap();
    let late = exchange(&mut unlucky, "GET /sleep/86400000 HTTP/1.1\r\n\r\n").unwrap();
    assert!(late.starts_with("HTTP/1.1 504"), "{late}");
    // The deadline was that request's, and not the connection's.
    assert!(exchange(&mut unlucky, GET).unwrap().ends_with(HELLO));
    assert!(exchange(&mut slow, "").unwrap().starts_with("HTTP/1.1 408"));
    service.stop();
}

#[test]
fn sigterm_under_load_stops_accepting_closes_the_idle_and_finishes_the_rest() {
    let Some(site) = Site::new() else { return };
    let service = site.serve(&NO_HURRY);
    let clients = |count| -> Vec<_> { (0..count).map(|_| site.client(&service)).collect() };
    let (mut idle, mut in_flight, busy) = (clients(10), clients(30), clients(4));
    let _never_shook_hands = service.connect();
    for client in &mut in_flight {
        send(client, HALF_A_GET).unwrap();
    }
    let mut slow_route = site.curl(&service, "/sleep/1000");
    let slow_route = thread::spawn(move || stdout_of(&mut slow_route));
    service.wait_for("sleeping for");
    let loaded = Arc::new(Barrier::new(busy.len() + 1));
    let load = busy.into_iter().map(|client| {
        let loaded = loaded.clone();
        thread::spawn(move || ask_until_closed(client, &loaded))
    });
    let load: Vec<_> = load.collect();
    loaded.wait();

    service.terminate();
    let refusal = TcpStream::connect(&service.address).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::ConnectionRefused);
    // rustls would give an error if the socket had just been closed.
    for client in &mut idle {
        assert_eq!(client.read(&mut [0]).unwrap(), 0);
    }
    for client in &mut in_flight {
        let response = exchange(client, "\r\n").unwrap();
        assert!(response.contains("Connection: close") && response.ends_with(HELLO));
    }
    assert_eq!(slow_route.join().unwrap(), "Slept\n200\n");
    load.into_iter().for_each(|client| client.join().unwrap());
    service.expect_clean_exit();
}

/// Keeps a request in flight at all times, by sending the start of the next with each.
/// So it is never idle, and must be told of the close in a whole response.
fn ask_until_closed(mut client: Client, loaded: &Barrier) {
    let sent = send(&mut client, HALF_A_GET);
    loaded.wait();
    sent.unwrap();
    loop {
        let response = exchange(&mut client, &format!("\r\n{HALF_A_GET}")).unwrap();
        assert!(response.ends_with(HELLO), "{response:?}");
        if response.contains("Connection: close") {
            return;
        }
    }
}

#[test]
fn a_bad_command_line_is_named() {
    let complaint = |line: &str| complaint_of(program(HTTPS).args(line.split(' ')));
    assert!(complaint("--key k").contains("--cert is missing"));
    assert!(complaint("--limit 0").contains("--limit"));
    assert!(complaint("--cert c --key k --lmit 1").contains("--lmit"));
    assert!(complaint("--cert absent.pem --key k").contains("absent.pem"));
}
