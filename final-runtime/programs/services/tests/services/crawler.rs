use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;

use crate::harness::*;

const CRAWLER: &str = env!("CARGO_BIN_EXE_crawler");

/// A web site on OS threads.
struct Site {
    url: String,
    connections: Arc<AtomicUsize>,
}

impl Site {
    fn new(respond: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        // By name, so that the resolver has work to do.
        let url = format!("http://localhost:{}", listener.local_addr().unwrap().port());
        let (respond, connections) = (Arc::new(respond), Arc::new(AtomicUsize::new(0)));
        let accepted = connections.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                accepted.fetch_add(1, Ordering::Relaxed);
                let respond = respond.clone();
                thread::spawn(move || serve(&socket, &*respond));
            }
        });
        Self { url, connections }
    }

    /// The sorted report of a crawl, on one carrier that must never be pinned.
    fn crawl(&self, options: &[&str]) -> Vec<String> {
        let mut crawler = program(CRAWLER);
        let output = output_of(crawler.args(["--start", &self.url]).args(options));
        assert_nothing_blocked(&String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success());
        let report = String::from_utf8(output.stdout).unwrap();
        let report = report.replace(&self.url, "");
        let mut lines: Vec<_> = report.lines().map(String::from).collect();
        lines.sort();
        lines
    }
}

fn serve(mut socket: &TcpStream, respond: &impl Fn(&str) -> String) {
    let mut lines = BufReader::new(socket).lines().map_while(Result::ok);
    while let Some(request) = lines.next() {
        lines.find(String::is_empty);
        let response = respond(request.split(' ').nth(1).unwrap());
        socket.write_all(response.as_bytes()).unwrap();
    }
}

fn page(links: &[&str]) -> String {
    let links = links.iter().map(|link| format!("<a href=\"{link}\">x</a>"));
    let html: String = links.collect();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8";
    format!("{head}\r\nContent-Length: {}\r\n\r\n{html}", html.len())
}

fn redirect(target: &str) -> String {
    format!("HTTP/1.1 302 Found\r\nLocation: {target}\r\nContent-Length: 0\r\n\r\n")
}

#[test]
fn each_page_of_the_site_is_fetched_once_and_no_other() {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let away = format!("http://{}/", elsewhere.local_addr().unwrap());
    let site = Site::new(move |path| match path {
        "/" => page(&["docs/a", "/docs/a#top", "/moved", "/leaving", &away]),
        "/docs/a" => page(&["..", "gone"]),
        "/moved" => redirect("/new"),
        "/leaving" => redirect(&away),
        "/new" => page(&["/"]),
        _ => "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n".into(),
    });
    assert_eq!(
        site.crawl(&NO_HURRY).join(", "),
        "200 /, 200 /docs/a, 200 /new, 302 /leaving, 302 /moved, 404 /docs/gone"
    );
    elsewhere.set_nonblocking(true).unwrap();
    let visit = elsewhere.accept().unwrap_err();
    assert_eq!(visit.kind(), ErrorKind::WouldBlock);
}

#[test]
fn one_carrier_has_eight_fetches_in_flight_on_connections_that_are_reused() {
    let together = Barrier::new(8);
    let site = Site::new(move |path| {
        if path != "/" {
            together.wait();
            return page(&[]);
        }
        let links: Vec<_> = (0..100).map(|number| number.to_string()).collect();
        page(&links.iter().map(String::as_str).collect::<Vec<_>>())
    });
    let report = site.crawl(&[&["--limit", "8", "--pages", "65"][..], &NO_HURRY].concat());
    assert_eq!(report.len(), 65);
    assert!(report.iter().all(|line| line.starts_with("200 ")));
    // ureq closes a connection that has idled for a while, so a slow run may need more.
    let connections = site.connections.load(Ordering::Relaxed);
    assert!((8..32).contains(&connections), "{connections}");
}

#[test]
fn a_silent_server_gives_ureqs_timeout() {
    let report = Site::new(|_| String::new()).crawl(&["--deadline", "200"]);
    assert_eq!(report, ["failed / (timeout: global)"]);
}
