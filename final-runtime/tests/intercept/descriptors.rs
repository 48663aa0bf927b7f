//! Reads, writes and polls park, and otherwise do what the kernel's do.

use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use final_runtime as vt;
use libc::MSG_WAITALL;
use socket2::SockRef;

use crate::calls::{
    Form, Kind, Outcome, Poller, errno_of, fifo_reader, flags_of, read_exactly, replace_unseen,
};
use crate::harness::{MOMENT, noise, parks};

/// Bytes that a descriptor of every kind takes.
pub(crate) const WORD: [u8; 8] = 7_u64.to_ne_bytes();
/// More than the buffers of any stream hold, once `narrow_pair` has made them.
pub(crate) const TOO_MUCH: usize = 1 << 20;

pub(crate) fn send_word(writer: &OwnedFd) {
    assert_eq!(Form::Plain.write(writer, &WORD), Ok(8));
}

pub(crate) fn receive_word(reader: &impl AsRawFd) {
    assert_eq!(Form::Plain.read(reader, 8), Ok(WORD.to_vec()));
}

fn forms(kind: Kind, all: impl IntoIterator<Item = Form>) -> impl Iterator<Item = Form> {
    all.into_iter()
        .filter(move |form| kind.is_socket() || form.flags().is_none())
}

fn streams() -> impl Iterator<Item = Kind> {
    Kind::ALL.into_iter().filter(|kind| kind.is_stream())
}

pub(crate) fn narrow_pair(kind: Kind) -> (OwnedFd, OwnedFd) {
    let (reader, writer) = kind.pair();
    if kind.is_socket() {
        SockRef::from(&writer)
            .set_send_buffer_size(1 << 16)
            .unwrap();
        SockRef::from(&reader)
            .set_recv_buffer_size(1 << 16)
            .unwrap();
    }
    (reader, writer)
}

/// Checks that a deadline and a cancellation each end `call`, with their own errors.
pub(crate) fn is_cancellable(call: impl Fn() -> Outcome<()> + Sync) {
    assert_eq!(vt::timeout(MOMENT, &call), Err(libc::ETIME));
    let token = vt::CancelToken::new();
    parks(
        || assert_eq!(token.run(&call), Err(libc::ECANCELED)),
        || token.cancel(),
    );
}

on_one_carrier!(
    fn a_deadline_ends_a_write_that_has_filled_a_terminal() {
        let (_reader, writer) = Kind::Terminal.pair();
        let write =
            || std::io::Write::write_all(&mut std::fs::File::from(writer), &vec![b'x'; 1 << 20]);
        assert_eq!(errno_of(vt::timeout(MOMENT, write)), libc::ETIME);
    }

    fn each_read_parks_and_leaves_the_flags_alone() {
        for kind in Kind::ALL {
            let (reader, writer) = kind.pair();
            let flags = flags_of(&reader);
            for form in forms(kind, Form::reads(0)) {
                let read = || {
                    assert_eq!(
                        form.read(&reader, 8),
                        Ok(WORD.to_vec()),
                        "{kind:?} {form:?}"
                    )
                };
                parks(read, || {
                    let while_waiting = flags_of(&reader);
                    send_word(&writer);
                    assert_eq!(while_waiting, flags);
                });
            }
        }
    }

    fn a_blocking_write_parks_until_it_has_sent_everything() {
        let bytes = noise(TOO_MUCH);
        for kind in streams() {
            let (reader, writer) = narrow_pair(kind);
            let flags = flags_of(&writer);
            for form in forms(kind, Form::writes(0)) {
                let write = || {
                    assert_eq!(
                        form.write(&writer, &bytes),
                        Ok(TOO_MUCH),
                        "{kind:?} {form:?}"
                    )
                };
                parks(write, || {
                    assert_eq!(flags_of(&writer), flags);
                    assert!(read_exactly(&reader, TOO_MUCH) == bytes);
                });
            }
        }
    }

    fn a_datagram_parks_until_there_is_room() {
        let (reader, writer) = Kind::UnixDatagram.pair();
        let mut queued = 0;
        while Form::Socket(libc::MSG_DONTWAIT)
            .write(&writer, &WORD)
            .is_ok()
        {
            queued += 1;
        }
        parks(
            || send_word(&writer),
            || (0..=queued).for_each(|_| receive_word(&reader)),
        );
    }

    fn each_poll_parks() {
        for kind in Kind::ALL {
            let (reader, writer) = kind.pair();
            for poller in Poller::ALL {
                parks(
                    || assert_eq!(poller.wait(&reader, -1), Ok((1, 1))),
                    || send_word(&writer),
                );
                receive_word(&reader);
            }
        }
    }

    fn a_datagram_parks_until_there_is_room_at_the_socket_that_it_names() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let (reader, writer) = (
            UnixDatagram::bind(&path).unwrap(),
            UnixDatagram::unbound().unwrap(),
        );
        writer.set_nonblocking(true).unwrap();
        let queued = std::iter::from_fn(|| writer.send_to(&WORD, &path).ok()).count();
        writer.set_nonblocking(false).unwrap();
        let drain = || (0..=queued).for_each(|_| receive_word(&reader));
        parks(|| writer.send_to(&WORD, &path).unwrap(), drain);
    }

    fn poll_parks_until_one_of_several_descriptors_has_room() {
        let ((idle, _idle_writer), (reader, writer)) = (Kind::Pipe.pair(), Kind::UnixStream.pair());
        let sent = Form::Socket(libc::MSG_DONTWAIT)
            .write(&writer, &noise(16 * TOO_MUCH))
            .unwrap();
        let mut requests = [
            (idle.as_raw_fd(), libc::POLLIN),
            (-1, 0),
            (writer.as_raw_fd(), libc::POLLOUT),
        ]
        .map(|(fd, events)| libc::pollfd {
            fd,
            events,
            revents: 0,
        });
        // SAFETY: the array has three requests.
        let poll = || unsafe { assert_eq!(libc::poll(requests.as_mut_ptr(), 3, -1), 1) };
        parks(poll, || read_exactly(&reader, sent));
        assert_eq!(
            requests.map(|request| request.revents),
            [0, 0, libc::POLLOUT]
        );
    }

    fn several_readers_of_one_descriptor_each_get_a_message() {
        for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Eventfd) {
            let (reader, writer) = kind.pair();
            let read = || receive_word(&reader);
            parks(read, || {
                parks(read, || (0..2).for_each(|_| send_word(&writer)))
            });
        }
    }

    fn a_non_blocking_descriptor_never_waits() {
        for kind in streams() {
            let (reader, writer) = narrow_pair(kind);
            rustix::io::ioctl_fionbio(&reader, true).unwrap();
            rustix::io::ioctl_fionbio(&writer, true).unwrap();
            assert_eq!(Form::Plain.read(&reader, 1), Err(libc::EAGAIN));
            assert!(Form::Plain.write(&writer, &noise(TOO_MUCH)).unwrap() < TOO_MUCH);
        }
    }

    fn a_sockets_timeouts_give_a_short_count_and_then_eagain() {
        let (reader, writer) = narrow_pair(Kind::UnixStream);
        SockRef::from(&reader)
            .set_read_timeout(Some(MOMENT))
            .unwrap();
        SockRef::from(&writer)
            .set_write_timeout(Some(MOMENT))
            .unwrap();
        let (bytes, whole) = (noise(TOO_MUCH), Form::Socket(MSG_WAITALL));
        let sent = Form::Plain.write(&writer, &bytes).unwrap();
        assert_eq!(Form::Plain.write(&writer, &bytes), Err(libc::EAGAIN));
        assert!(whole.read(&reader, TOO_MUCH).unwrap() == bytes[..sent]);
        assert_eq!(whole.read(&reader, 1), Err(libc::EAGAIN));
    }

    fn msg_waitall_parks_until_it_has_everything() {
        let (reader, writer) = Kind::Tcp.pair();
        for form in Form::reads(MSG_WAITALL)
            .iter()
            .filter(|form| form.flags().is_some())
        {
            send_word(&writer);
            parks(
                || assert_eq!(form.read(&reader, 16), Ok(WORD.repeat(2))),
                || send_word(&writer),
            );
        }
    }

    fn msg_waitall_leaves_a_reset_for_the_next_call() {
        let (reader, writer) = Kind::Tcp.pair();
        send_word(&writer);
        SockRef::from(&writer)
            .set_linger(Some(Duration::ZERO))
            .unwrap();
        let read = || Form::Socket(MSG_WAITALL).read(&reader, 16);
        parks(|| assert_eq!(read(), Ok(WORD.to_vec())), || drop(writer));
        assert_eq!(read(), Err(libc::ECONNRESET));
    }

    fn a_fifo_that_never_had_a_writer_is_at_its_end() {
        assert_eq!(Form::Plain.read(&fifo_reader().1, 1), Ok(Vec::new()));
    }

    fn closing_the_other_end_ends_a_wait() {
        for kind in streams().filter(|&kind| kind != Kind::Terminal) {
            let (reader, writer) = kind.pair();
            parks(
                || assert_eq!(Form::Plain.read(&reader, 1), Ok(Vec::new())),
                || drop(writer),
            );
            let (reader, writer) = narrow_pair(kind);
            let write = || Form::Plain.write(&writer, &noise(TOO_MUCH));
            parks(|| assert!(write().unwrap() < TOO_MUCH), || drop(reader));
            assert!(matches!(write(), Err(libc::EPIPE | libc::ECONNRESET)));
        }
    }

    /// As in the kernel, the call keeps its file, and the number is free for another.
    fn a_read_goes_on_after_its_descriptor_is_replaced() {
        for kind in Kind::ALL {
            let ((reader, writer), (other, other_writer)) = (kind.pair(), kind.pair());
            parks(
                || receive_word(&reader),
                || {
                    // SAFETY: the number stays open, and keeps its owner.
                    let number = unsafe {
                        libc::dup3(other.as_raw_fd(), reader.as_raw_fd(), libc::O_CLOEXEC)
                    };
                    assert_eq!(number, reader.as_raw_fd());
                    parks(|| receive_word(&reader), || send_word(&other_writer));
                    send_word(&writer);
                },
            );
        }
    }

    fn msg_waitall_goes_on_after_its_descriptor_is_closed() {
        let (reader, writer) = Kind::UnixStream.pair();
        let number = reader.as_raw_fd();
        parks(
            || {
                assert_eq!(
                    Form::Socket(MSG_WAITALL).read(&number, 16),
                    Ok(WORD.repeat(2))
                )
            },
            || {
                drop(reader);
                send_word(&writer);
                vt::sleep(MOMENT);
                send_word(&writer);
            },
        );
    }

    fn a_number_that_is_closed_unseen_serves_its_next_file() {
        let (number, _) = Kind::Pipe.pair();
        for kind in Kind::ALL {
            let (reader, writer) = kind.pair();
            replace_unseen(&number, &reader);
            parks(|| receive_word(&number), || send_word(&writer));
        }
    }

    /// The first call has lost its file, and must not take the bytes of the next one.
    fn a_number_that_is_closed_unseen_during_a_wait_serves_its_next_file() {
        let ((number, _writer), (reader, writer)) = (Kind::UnixStream.pair(), Kind::Pipe.pair());
        parks(
            || assert_eq!(Form::Plain.read(&number, 8), Err(libc::EBADF)),
            || {
                replace_unseen(&number, &reader);
                parks(|| receive_word(&number), || send_word(&writer));
            },
        );
    }

    fn a_read_is_cancellable_and_loses_nothing() {
        for kind in Kind::ALL {
            let (reader, writer) = kind.pair();
            forms(kind, Form::reads(0))
                .for_each(|form| is_cancellable(|| form.read(&reader, 8).map(drop)));
            send_word(&writer);
            receive_word(&reader);
        }
    }

    fn a_cancelled_write_first_reports_what_it_has_sent() {
        for kind in [Kind::UnixStream, Kind::Pipe, Kind::Fifo] {
            let ((reader, writer), bytes) = (narrow_pair(kind), noise(TOO_MUCH));
            let sent = vt::timeout(MOMENT, || Form::Plain.write(&writer, &bytes)).unwrap();
            is_cancellable(|| Form::Plain.write(&writer, &bytes).map(drop));
            assert_eq!(rustix::io::ioctl_fionread(&reader), Ok(sent as u64));
        }
    }

    fn poll_and_select_are_cancellable_and_epoll_wait_is_not() {
        let (reader, writer) = Kind::Pipe.pair();
        for poller in Poller::ALL {
            let wait = || poller.wait(&reader, -1).map(drop);
            if matches!(
                poller,
                Poller::Epoll | Poller::EpollPwait | Poller::EpollPwait2
            ) {
                parks(
                    || vt::timeout(Duration::ZERO, wait).unwrap(),
                    || send_word(&writer),
                );
                receive_word(&reader);
            } else {
                is_cancellable(wait);
            }
        }
    }
);
