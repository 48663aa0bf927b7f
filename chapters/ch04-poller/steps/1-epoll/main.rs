//! The event loop's scene and test. They need Linux.

#[cfg(target_os = "linux")]
#[path = "lib.rs"]
pub mod event_loop;

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("this program needs Linux's epoll; the rest of chapter 4 does not");
}

#[cfg(target_os = "linux")]
// ANCHOR: main
fn main() -> std::io::Result<()> {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpListener, TcpStream};

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let server = std::thread::spawn(|| event_loop::serve(listener, 3));

    let mut clients = Vec::new();
    for number in 1..=3 {
        clients.push((number, TcpStream::connect(address)?));
    }
    // The last to connect speaks first, while the others are silent.
    while let Some((number, mut client)) = clients.pop() {
        let mut reply = [0];
        client.write_all(&[number])?;
        client.read_exact(&mut reply)?;
        println!("client {number} got {reply:?} back");
    }
    server.join().unwrap()
}
// ANCHOR_END: main

#[cfg(target_os = "linux")]
#[test]
fn more_than_the_buffers_hold_is_echoed_beside_a_silent_client() {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};

    chapter_support::must_finish(|| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let server = std::thread::spawn(|| event_loop::serve(listener, 2));
        let silent = TcpStream::connect(address).unwrap();
        let client = TcpStream::connect(address).unwrap();
        // The server must not wait for it even after it has spoken once.
        (&silent).write_all(&[1]).unwrap();
        (&silent).read_exact(&mut [0]).unwrap();

        let sent = Vec::from_iter(0..=250).repeat(64 * 1024);
        let mut received = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (&client).write_all(&sent).unwrap();
                client.shutdown(Shutdown::Write).unwrap();
            });
            (&client).read_to_end(&mut received).unwrap();
        });
        assert!(received == sent, "the echo differs from what was sent");
        drop(silent);
        server.join().unwrap().unwrap();
    });
}
