use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use final_runtime as vt;

use crate::harness::connected_pair;

#[test]
fn both_directions() -> io::Result<()> {
    let (stream, peer) = connected_pair();
    vt::spawn(move || io::copy(&mut &peer, &mut &peer));
    // ANCHOR: both
    let reply = vt::scope(|scope| {
        scope.spawn(|| {
            (&stream).write_all(b"a long request")?;
            stream.shutdown(vt::net::Shutdown::Write)
        });
        io::read_to_string(&stream)
    })?;
    // ANCHOR_END: both
    assert_eq!(reply, "a long request");
    Ok(())
}

#[test]
fn timing_out() -> io::Result<()> {
    let (mut stream, _silent) = connected_pair();
    // ANCHOR: timeout
    stream.set_read_timeout(Some(Duration::from_millis(5)))?;
    let error = stream.read(&mut [0; 64]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    // ANCHOR_END: timeout
    Ok(())
}

#[test]
fn converting() -> io::Result<()> {
    let address: vt::net::SocketAddr = ([127, 0, 0, 1], 0).into();
    // ANCHOR: convert
    use socket2::{Domain, Socket, Type};

    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_port(true)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    let listener = vt::net::TcpListener::from(std::net::TcpListener::from(socket));
    // ANCHOR_END: convert
    let _client = vt::net::TcpStream::connect(listener.local_addr()?)?;
    listener.accept().map(drop)
}

#[test]
fn any_descriptor() -> io::Result<()> {
    let (device, mut other_end) = std::os::unix::net::UnixStream::pair()?;
    let descriptor = std::os::fd::OwnedFd::from(device);
    vt::spawn(move || other_end.write_all(b"!"));
    // ANCHOR: pollable
    let mut device = vt::io::Pollable::new(std::fs::File::from(descriptor))?;
    let mut byte = [0];
    device.read_exact(&mut byte)?;
    // ANCHOR_END: pollable
    assert_eq!(&byte, b"!");
    Ok(())
}
