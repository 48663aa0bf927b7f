use std::io::{self, Read, Write};
use std::time::Duration;

use final_runtime as vt;
use vt::net::TcpStream;
use vt::sync::channel::{self, Receiver, Sender};

use crate::harness::{connected_pair, everywhere};

// ANCHOR: chat
fn chat(mut socket: TcpStream, inbox: Receiver<Vec<u8>>, room: Sender<Vec<u8>>) -> io::Result<()> {
    let mut buffer = [0; 1024];
    loop {
        vt::select! {
            readable(socket) -> ready => {
                ready?;
                let length = socket.read(&mut buffer)?;
                if length == 0 || room.send(buffer[..length].to_vec()).is_err() {
                    return Ok(());
                }
            }
            recv(inbox) -> message => match message {
                Ok(message) => socket.write_all(&message)?,
                Err(_) => return Ok(()),
            },
            timeout(Duration::from_secs(600)) => return Err(io::ErrorKind::TimedOut.into()),
        }
    }
}
// ANCHOR_END: chat

#[test]
fn a_client_alone_in_a_room_hears_itself() {
    everywhere(|| {
        let ((mut client, socket), (room, inbox)) = (connected_pair(), channel::unbounded());
        let server = vt::spawn(|| chat(socket, inbox, room));
        client.write_all(b"hello").unwrap();
        let mut heard = [0; 5];
        client.read_exact(&mut heard).unwrap();
        assert_eq!(&heard, b"hello");
        drop(client);
        server.join().unwrap().unwrap();
    });
}

#[test]
fn a_job_goes_to_whichever_queue_has_room() {
    let ((near, _full), (far, has_room)) = (channel::bounded(0), channel::bounded(1));
    // ANCHOR: send
    let (mut job, mut spare) = (Some("resize"), Some("resize, remotely"));
    vt::select! {
        send(near, &mut job) -> sent => sent.unwrap(),
        send(far, &mut spare) -> sent => sent.unwrap(),
        default => println!("both queues are full"),
    }
    assert_eq!((job, spare), (Some("resize"), None));
    // ANCHOR_END: send
    assert_eq!(has_room.recv(), Ok("resize, remotely"));
}
