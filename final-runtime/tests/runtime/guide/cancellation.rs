use std::io::{self, Read, Write};
use std::time::Duration;

use final_runtime as vt;

use crate::harness::{connected_pair, everywhere};

#[test]
fn a_deadline() {
    everywhere(|| {
        let (mut stream, _silent) = connected_pair();
        // ANCHOR: timeout
        let reply = vt::timeout(Duration::from_millis(10), || {
            stream.write_all(b"ping")?;
            let mut reply = [0; 4];
            stream.read_exact(&mut reply)?;
            io::Result::Ok(reply)
        });
        assert!(vt::is_cancelled(&reply.unwrap_err()));
        // ANCHOR_END: timeout
    });
}

#[test]
fn one_stretch() {
    // ANCHOR: token
    fn echo(mut stream: &vt::net::TcpStream, closing: &vt::CancelToken) -> io::Result<()> {
        let mut request = [0; 1024];
        loop {
            // Only the idle wait is cancelled. A request that has come is answered.
            match closing.run(|| stream.read(&mut request)) {
                Ok(0) => return Ok(()),
                Ok(len) => stream.write_all(&request[..len])?,
                Err(error) if vt::is_cancelled(&error) => return stream.write_all(b"bye"),
                Err(error) => return Err(error),
            }
        }
    }
    // ANCHOR_END: token
    everywhere(|| {
        let ((mut client, server), closing) = (connected_pair(), vt::CancelToken::new());
        vt::scope(|scope| {
            scope.spawn(|| echo(&server, &closing).unwrap());
            let mut replies = [0; 5];
            client.write_all(b"hi").unwrap();
            client.read_exact(&mut replies[..2]).unwrap();
            closing.cancel();
            client.read_exact(&mut replies[2..]).unwrap();
            assert_eq!(&replies, b"hibye");
        });
    });
}

#[test]
fn cleaning_up() {
    everywhere(|| {
        let (mut stream, mut peer) = connected_pair();
        let (_jobs, queue) = vt::sync::mpsc::channel::<Vec<u8>>();
        // ANCHOR: shield
        let worker = vt::spawn(move || {
            while let Ok(Ok(job)) = queue.recv_cancellable() {
                stream.write_all(&job)?;
            }
            vt::shield(|| vt::timeout(Duration::from_secs(60), || stream.write_all(b"QUIT")))
        });
        worker.thread().cancel();
        // ANCHOR_END: shield
        worker.join().unwrap().unwrap();
        assert_eq!(io::read_to_string(&mut peer).unwrap(), "QUIT");
    });
}
