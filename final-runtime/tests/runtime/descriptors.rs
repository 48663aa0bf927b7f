//! Descriptors that cross to and from std, and `Pollable`.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream as StdStream;

use vt::io::Pollable;
use vt::net::unix::UnixStream;

use crate::harness::*;
use crate::kind::{SpawnOfKind, vt};

fn really_blocks(io: &impl AsFd) -> bool {
    // SAFETY: the command takes no argument and changes nothing.
    unsafe { libc::fcntl(io.as_fd().as_raw_fd(), libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}

#[test]
fn a_socket_that_is_handed_out_blocks_again_with_its_timeouts() {
    run_on(1, || {
        let (ours, _far) = UnixStream::pair().unwrap();
        // Less than the kernel can count, and still not to be taken for none.
        ours.set_read_timeout(Some(std::time::Duration::from_nanos(1)))
            .unwrap();
        assert_eq!(error_kind((&ours).read(&mut [0])), ErrorKind::WouldBlock);
        assert!(!really_blocks(&ours));
        let theirs = StdStream::from(ours);
        assert!(really_blocks(&theirs) && theirs.read_timeout().unwrap().is_some());
        assert_eq!(theirs.write_timeout().unwrap(), None);

        // It comes back under the same number, which the poller has had to forget.
        let ours = UnixStream::from(theirs);
        assert_eq!(error_kind((&ours).read(&mut [0])), ErrorKind::WouldBlock);
    });
}

#[test]
fn a_reader_parked_while_a_clone_is_handed_out_still_frees_its_carrier() {
    run_on(1, || {
        let (near, mut far) = UnixStream::pair().unwrap();
        vt::scope(|scope| {
            let readers = [(); 3].map(|()| scope.spawn_of_kind(|| (&near).read(&mut [0]).unwrap()));
            vt::sleep(MOMENT);
            assert!(really_blocks(&OwnedFd::from(near.try_clone().unwrap())));
            for _ in &readers {
                far.write_all(b"x").unwrap();
                vt::sleep(MOMENT);
            }
            assert_eq!(readers.map(|reader| reader.join().unwrap()), [1; 3]);
        });
    });
}

#[test]
fn files_and_childrens_streams_are_in_blocking_mode() {
    run_on(1, || {
        assert!(really_blocks(&vt::fs::File::open("Cargo.toml").unwrap()));
        let (reader, writer) = vt::io::pipe().unwrap();
        let _stdio = vt::process::Stdio::from(writer.try_clone().unwrap());
        assert!(really_blocks(&writer) && !really_blocks(&reader));
    });
}

#[test]
fn standard_streams_are_never_made_non_blocking() {
    in_process(&[], || {
        run_on(1, || {
            let (near, mut far) = StdStream::pair().unwrap();
            redirect(0, near);
            let refusal = Pollable::new(std::io::stdin()).unwrap_err();
            assert!(refusal.to_string().contains("standard stream"));

            // As under inetd, where standard input is the connection.
            // SAFETY: nothing else here uses standard input, and it is never closed.
            let mut inherited: UnixStream = unsafe { std::os::fd::FromRawFd::from_raw_fd(0) };
            vt::spawn(move || far.write_all(b"x"));
            inherited.read_exact(&mut [0]).unwrap();
            assert!(really_blocks(&inherited));
            std::mem::forget(inherited);
        });
    })
    .succeeded();
}

#[test]
fn a_pollable_waits_times_out_and_gives_its_descriptor_back() {
    everywhere(|| {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut reader = Pollable::new(reader).unwrap();
        let mut writer = Pollable::new(writer).unwrap();
        reader.set_read_timeout(Some(MOMENT)).unwrap();
        assert_eq!(error_kind(reader.read(&mut [0])), ErrorKind::WouldBlock);
        reader.set_read_timeout(None).unwrap();

        vt::spawn(move || writer.write_all(&noise(1 << 20)));
        assert!(read_all(&mut reader) == noise(1 << 20));
        assert!(really_blocks(&reader.into_inner()));
    });
}
