//! Calls that move many bytes or messages at once park, and otherwise do what the kernel's do.

use std::ffi::{c_int, c_uint};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{mem, ptr};

use crate::calls::{Form, Kind, Outcome, outcome, read_exactly};
use crate::descriptors::{TOO_MUCH, WORD, is_cancellable, narrow_pair, receive_word, send_word};
use crate::harness::{noise, parks};

const STREAMS: [Kind; 3] = [Kind::Tcp, Kind::UnixStream, Kind::Pipe];

fn file_with(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file.rewind().unwrap();
    file
}

fn splice(from: &impl AsRawFd, to: &impl AsRawFd, flags: c_uint) -> Outcome<usize> {
    let (from, to, none) = (from.as_raw_fd(), to.as_raw_fd(), ptr::null_mut());
    // SAFETY: both pointers are null.
    outcome(unsafe { libc::splice(from, none, to, none, TOO_MUCH, flags) })
}

fn send_file(from: &File, to: &OwnedFd, offset: &mut i64) -> Outcome<usize> {
    // SAFETY: the pointer is to a live number.
    outcome(unsafe { libc::sendfile(to.as_raw_fd(), from.as_raw_fd(), offset, 2 * TOO_MUCH) })
}

/// Gives `call` one message for each of `words`, and gives the lengths of those that it counts.
fn with_messages(
    words: &mut [[u8; 8]],
    call: impl FnOnce(*mut libc::mmsghdr, c_uint) -> c_int,
) -> Outcome<Vec<c_uint>> {
    let mut buffers = Vec::from_iter(words.iter_mut().map(|word| libc::iovec {
        iov_base: word.as_mut_ptr().cast(),
        iov_len: word.len(),
    }));
    let mut messages = Vec::from_iter(buffers.iter_mut().map(|buffer| {
        // SAFETY: zero is a value of every field.
        let mut message: libc::mmsghdr = unsafe { mem::zeroed() };
        (message.msg_hdr.msg_iov, message.msg_hdr.msg_iovlen) = (buffer, 1);
        message
    }));
    let count = outcome(call(messages.as_mut_ptr(), messages.len() as c_uint))?;
    Ok(Vec::from_iter(
        messages[..count].iter().map(|it| it.msg_len),
    ))
}

/// Gives the number of words that came.
fn receive_three(
    socket: &OwnedFd,
    flags: c_int,
    timeout: Option<libc::timespec>,
) -> Outcome<usize> {
    let (mut words, mut timeout) = ([[0; 8]; 3], timeout);
    let timeout = timeout.as_mut().map_or(ptr::null_mut(), ptr::from_mut);
    // SAFETY: there are `len` messages, and the timeout is null or a live local.
    let receive =
        |all, len| unsafe { libc::recvmmsg(socket.as_raw_fd(), all, len, flags, timeout) };
    let lengths = with_messages(&mut words, receive)?;
    assert!(lengths.iter().zip(words).all(|it| it == (&8, WORD)));
    Ok(lengths.len())
}

on_one_carrier!(
    fn splice_parks_until_there_are_bytes() {
        for kind in STREAMS {
            let ((reader, writer), (out, pipe)) = (kind.pair(), Kind::Pipe.pair());
            is_cancellable(|| splice(&reader, &pipe, 0).map(drop));
            parks(
                || assert_eq!(splice(&reader, &pipe, 0), Ok(8)),
                || send_word(&writer),
            );
            receive_word(&out);
            parks(
                || assert_eq!(splice(&out, &writer, 0), Ok(8)),
                || send_word(&pipe),
            );
            receive_word(&reader);
            parks(
                || assert_eq!(splice(&reader, &pipe, 0), Ok(0)),
                || drop(writer),
            );
        }
    }

    fn splice_parks_until_there_is_room() {
        for kind in [Kind::UnixStream, Kind::Pipe] {
            let ((reader, writer), (out, pipe)) = (narrow_pair(kind), Kind::Pipe.pair());
            rustix::io::ioctl_fionbio(&writer, true).unwrap();
            let queued = Form::Plain.write(&writer, &noise(TOO_MUCH)).unwrap();
            send_word(&pipe);
            assert_eq!(splice(&out, &writer, 0), Err(libc::EAGAIN));
            rustix::io::ioctl_fionbio(&writer, false).unwrap();
            is_cancellable(|| splice(&out, &writer, 0).map(drop));
            parks(
                || assert_eq!(splice(&out, &writer, 0), Ok(8)),
                || read_exactly(&reader, queued),
            );
            receive_word(&reader);
        }
    }

    fn splice_fails_at_once_where_the_kernel_does() {
        let ((socket, peer), (out, pipe)) = (Kind::UnixStream.pair(), Kind::Pipe.pair());
        assert_eq!(splice(&socket, &peer, 0), Err(libc::EINVAL));
        assert_eq!(splice(&out, &pipe, 0), Err(libc::EINVAL));
        assert_eq!(splice(&socket, &out, 0), Err(libc::EBADF));
        assert_eq!(
            splice(&out, &socket, libc::SPLICE_F_NONBLOCK),
            Err(libc::EAGAIN)
        );
        assert_eq!(
            splice(&socket, &pipe, libc::SPLICE_F_NONBLOCK),
            Err(libc::EAGAIN)
        );
    }

    fn sendfile_parks_until_a_socket_has_taken_the_whole_file() {
        let bytes = noise(TOO_MUCH);
        for kind in [Kind::Tcp, Kind::UnixStream] {
            let ((reader, writer), file, mut offset) = (narrow_pair(kind), file_with(&bytes), 0);
            parks(
                || assert_eq!(send_file(&file, &writer, &mut offset), Ok(TOO_MUCH)),
                || assert!(read_exactly(&reader, TOO_MUCH) == bytes),
            );
            assert_eq!(offset, TOO_MUCH as i64);
        }
    }

    fn sendfile_parks_until_a_pipe_has_room() {
        let ((reader, writer), file) = (Kind::Pipe.pair(), file_with(&noise(TOO_MUCH)));
        let room = send_file(&file, &writer, &mut 0).unwrap();
        is_cancellable(|| send_file(&file, &writer, &mut 0).map(drop));
        parks(
            || assert_eq!(send_file(&file, &writer, &mut 0), Ok(room)),
            || read_exactly(&reader, room),
        );
    }

    /// The bytes go from a file through a pipe and a socket.
    fn std_copies_between_neighbours() {
        let bytes = noise(TOO_MUCH);
        let (mut file, (mut out, mut pipe)) = (file_with(&bytes), io::pipe().unwrap());
        let (mut reader, mut writer) = UnixStream::pair().unwrap();
        let copies = [
            final_runtime::spawn(move || io::copy(&mut file, &mut pipe)),
            final_runtime::spawn(move || io::copy(&mut out, &mut writer)),
        ];
        let mut copied = Vec::new();
        reader.read_to_end(&mut copied).unwrap();
        assert!(copied == bytes);
        assert_eq!(
            copies.map(|it| it.join().unwrap().unwrap()),
            [TOO_MUCH as u64; 2]
        );
    }

    fn recvmmsg_parks_until_it_has_what_it_was_asked_for() {
        let (reader, writer) = Kind::UnixDatagram.pair();
        let no_time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        is_cancellable(|| receive_three(&reader, 0, None).map(drop));
        for (flags, timeout, count) in [
            (0, None, 3),
            (libc::MSG_WAITFORONE, None, 1),
            (0, Some(no_time), 1),
        ] {
            (1..count).for_each(|_| send_word(&writer));
            parks(
                || assert_eq!(receive_three(&reader, flags, timeout), Ok(count)),
                || send_word(&writer),
            );
        }
    }

    fn sendmmsg_parks_until_it_has_sent_everything() {
        const COUNT: usize = 1000;
        let (reader, writer) = narrow_pair(Kind::UnixDatagram);
        // SAFETY: there are `len` messages.
        let send = |all, len| unsafe { libc::sendmmsg(writer.as_raw_fd(), all, len, 0) };
        parks(
            || assert_eq!(with_messages(&mut [WORD; COUNT], send), Ok(vec![8; COUNT])),
            || (0..COUNT).for_each(|_| receive_word(&reader)),
        );
    }

    fn a_read_parks_until_it_has_reached_the_low_water_mark() {
        for kind in [Kind::Tcp, Kind::UnixStream] {
            let ((reader, writer), mark) = (kind.pair(), 12);
            let (fd, mark) = (reader.as_raw_fd(), ptr::from_ref::<c_int>(&mark).cast());
            // SAFETY: the pointer is to a live `int`.
            let status =
                unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_RCVLOWAT, mark, 4) };
            assert_eq!(status, 0);
            for form in Form::reads(0) {
                send_word(&writer);
                // TCP wakes a reader only when as many bytes as the mark are unread.
                parks(
                    || assert_eq!(form.read(&reader, 99), Ok(WORD.repeat(3))),
                    || Form::Plain.write(&writer, &WORD.repeat(2)).unwrap(),
                );
            }
        }
    }
);
