//! Descriptors of each kind, and each form of libc's calls on them. An error is its `errno`.
//!
//! rustix does not go through libc, so the tests use it for what must not be intercepted.

use std::ffi::c_int;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::time::Duration;
use std::{io, mem, ptr};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{Mode, OFlags};

use crate::fortified::{__poll_chk, __ppoll_chk, __read_chk, __recv_chk, __recvfrom_chk};
use crate::harness::scratch;

pub(crate) type Outcome<T> = Result<T, i32>;

pub(crate) fn outcome(status: impl TryInto<usize>) -> Outcome<usize> {
    let error = |_| io::Error::last_os_error().raw_os_error().unwrap();
    status.try_into().map_err(error)
}

pub(crate) fn errno_of<T>(result: io::Result<T>) -> i32 {
    result.map(drop).unwrap_err().raw_os_error().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Tcp,
    Udp,
    UnixStream,
    UnixDatagram,
    Pipe,
    Fifo,
    Eventfd,
    Terminal,
}

impl Kind {
    pub(crate) const ALL: [Self; 8] = [
        Self::Tcp,
        Self::Udp,
        Self::UnixStream,
        Self::UnixDatagram,
        Self::Pipe,
        Self::Fifo,
        Self::Eventfd,
        Self::Terminal,
    ];

    pub(crate) fn is_socket(self) -> bool {
        matches!(
            self,
            Self::Tcp | Self::Udp | Self::UnixStream | Self::UnixDatagram
        )
    }

    pub(crate) fn is_stream(self) -> bool {
        !matches!(self, Self::Udp | Self::UnixDatagram | Self::Eventfd)
    }

    /// A descriptor to read from, and one that writes to it. Both are blocking.
    pub(crate) fn pair(self) -> (OwnedFd, OwnedFd) {
        fn owned(pair: (impl Into<OwnedFd>, impl Into<OwnedFd>)) -> (OwnedFd, OwnedFd) {
            (pair.0.into(), pair.1.into())
        }
        match self {
            Self::Tcp => {
                let listener = TcpListener::bind("127.0.0.1:0").unwrap();
                let writer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
                writer.set_nodelay(true).unwrap();
                owned((listener.accept().unwrap().0, writer))
            }
            Self::Udp => {
                let [reader, writer] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
                reader.connect(writer.local_addr().unwrap()).unwrap();
                writer.connect(reader.local_addr().unwrap()).unwrap();
                owned((reader, writer))
            }
            Self::UnixStream => owned(UnixStream::pair().unwrap()),
            Self::UnixDatagram => owned(UnixDatagram::pair().unwrap()),
            Self::Pipe => owned(io::pipe().unwrap()),
            Self::Fifo => {
                let (folder, reader) = fifo_reader();
                let writer = std::fs::File::create(folder.path().join("fifo"));
                owned((reader, writer.unwrap()))
            }
            Self::Eventfd => {
                let counter = eventfd(0, EventfdFlags::CLOEXEC).unwrap();
                (counter.try_clone().unwrap(), counter)
            }
            Self::Terminal => raw_terminal(),
        }
    }
}

/// The blocking end of a FIFO that has never had a writer, and the folder that has it as `fifo`.
pub(crate) fn fifo_reader() -> (tempfile::TempDir, OwnedFd) {
    let folder = scratch();
    let path = folder.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, Mode::RWXU).unwrap();
    let reader = rustix::fs::open(&path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    let reader = reader.unwrap();
    rustix::io::ioctl_fionbio(&reader, false).unwrap();
    (folder, reader)
}

fn raw_terminal() -> (OwnedFd, OwnedFd) {
    let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
    // SAFETY: the name has room for what is written, and each new descriptor gets one owner.
    let (master, slave) = unsafe {
        let own = |fd| OwnedFd::from_raw_fd(outcome(fd).unwrap() as c_int);
        let master = own(libc::posix_openpt(flags));
        assert_eq!(libc::unlockpt(master.as_raw_fd()), 0);
        let mut name = [0; 64];
        assert_eq!(
            libc::ptsname_r(master.as_raw_fd(), name.as_mut_ptr(), name.len()),
            0
        );
        let slave = own(libc::open(name.as_ptr(), flags));
        (master, slave)
    };
    // rustix's calls for this use a request that qemu lacks.
    // SAFETY: zero is a value of every field, and each pointer is to that live local.
    unsafe {
        let mut modes = std::mem::zeroed();
        assert_eq!(libc::tcgetattr(slave.as_raw_fd(), &mut modes), 0);
        libc::cfmakeraw(&mut modes);
        assert_eq!(libc::tcsetattr(slave.as_raw_fd(), libc::TCSANOW, &modes), 0);
    }
    (master, slave)
}

/// Closes `old` and gives its number to `new`, with a system call that the library does not see.
pub(crate) fn replace_unseen(old: &impl AsRawFd, new: &OwnedFd) {
    // SAFETY: the number stays open, and keeps its owner.
    let number = unsafe {
        libc::syscall(
            libc::SYS_dup3,
            new.as_raw_fd(),
            old.as_raw_fd(),
            libc::O_CLOEXEC,
        )
    };
    assert_eq!(number, i64::from(old.as_raw_fd()));
}

/// rustix's function for this uses an option that qemu lacks.
pub(crate) fn set_timeout_unseen(socket: &OwnedFd, timeout: Option<Duration>) {
    let time = libc::timeval {
        tv_sec: 0,
        tv_usec: timeout.map_or(0, |timeout| timeout.subsec_micros().into()),
    };
    let (fd, len) = (socket.as_raw_fd(), size_of_val(&time));
    // SAFETY: the pointer is to a live local of that length.
    let status = unsafe {
        libc::syscall(
            libc::SYS_setsockopt,
            fd,
            libc::SOL_SOCKET,
            libc::SO_RCVTIMEO,
            &time,
            len,
        )
    };
    assert_eq!(status, 0);
}

pub(crate) fn flags_of(fd: impl AsFd) -> OFlags {
    rustix::fs::fcntl_getfl(fd).unwrap()
}

/// The form of a read or a write. Those that have the call's flags are for sockets. Only reads have
/// the fortified forms.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Plain,
    Vectored,
    Socket(c_int),
    Addressed(c_int),
    Message(c_int),
    FortifiedPlain,
    FortifiedSocket(c_int),
    FortifiedAddressed(c_int),
}

impl Form {
    pub(crate) fn writes(flags: c_int) -> [Self; 5] {
        [
            Self::Plain,
            Self::Vectored,
            Self::Socket(flags),
            Self::Addressed(flags),
            Self::Message(flags),
        ]
    }

    pub(crate) fn reads(flags: c_int) -> Vec<Self> {
        let fortified = [
            Self::FortifiedPlain,
            Self::FortifiedSocket(flags),
            Self::FortifiedAddressed(flags),
        ];
        [&Self::writes(flags)[..], &fortified].concat()
    }

    pub(crate) fn flags(self) -> Option<c_int> {
        match self {
            Self::Plain | Self::Vectored | Self::FortifiedPlain => None,
            Self::Socket(flags) | Self::Addressed(flags) | Self::Message(flags) => Some(flags),
            Self::FortifiedSocket(flags) | Self::FortifiedAddressed(flags) => Some(flags),
        }
    }

    pub(crate) fn read(self, fd: &impl AsRawFd, len: usize) -> Outcome<Vec<u8>> {
        let mut bytes = vec![0_u8; len];
        let (fd, at) = (fd.as_raw_fd(), bytes.as_mut_ptr().cast());
        let mut parts = split(at, len);
        // SAFETY: each call gets the `len` bytes of the vector, whole or in parts.
        let count = outcome(unsafe {
            match self {
                Self::Plain => libc::read(fd, at, len),
                Self::Vectored => libc::readv(fd, parts.as_ptr(), 2),
                Self::Socket(flags) => libc::recv(fd, at, len, flags),
                Self::Addressed(flags) => {
                    libc::recvfrom(fd, at, len, flags, ptr::null_mut(), ptr::null_mut())
                }
                Self::Message(flags) => libc::recvmsg(fd, &mut message(&mut parts), flags),
                Self::FortifiedPlain => __read_chk(fd, at, len, len),
                Self::FortifiedSocket(flags) => __recv_chk(fd, at, len, len, flags),
                Self::FortifiedAddressed(flags) => {
                    __recvfrom_chk(fd, at, len, len, flags, ptr::null_mut(), ptr::null_mut())
                }
            }
        })?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub(crate) fn write(self, fd: &impl AsRawFd, bytes: &[u8]) -> Outcome<usize> {
        let (fd, at, len) = (
            fd.as_raw_fd(),
            bytes.as_ptr().cast_mut().cast(),
            bytes.len(),
        );
        let mut parts = split(at, len);
        // SAFETY: each call only reads the slice, whole or in parts.
        outcome(unsafe {
            match self {
                Self::Plain => libc::write(fd, at, len),
                Self::Vectored => libc::writev(fd, parts.as_ptr(), 2),
                Self::Socket(flags) => libc::send(fd, at, len, flags),
                Self::Addressed(flags) => libc::sendto(fd, at, len, flags, ptr::null(), 0),
                Self::Message(flags) => libc::sendmsg(fd, &message(&mut parts), flags),
                _ => panic!("no write has the form {self:?}"),
            }
        })
    }
}

/// The first part has eight bytes if there are that many, since an eventfd takes no fewer.
fn split(at: *mut libc::c_void, len: usize) -> [libc::iovec; 2] {
    let first = len.min(8);
    [(0, first), (first, len - first)].map(|(offset, iov_len)| libc::iovec {
        iov_base: at.wrapping_byte_add(offset),
        iov_len,
    })
}

fn message(parts: &mut [libc::iovec; 2]) -> libc::msghdr {
    // SAFETY: zero is a value of every field.
    let empty = unsafe { mem::zeroed() };
    libc::msghdr {
        msg_iov: parts.as_mut_ptr(),
        msg_iovlen: 2,
        ..empty
    }
}

pub(crate) fn read_exactly(fd: &OwnedFd, len: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < len {
        let more = Form::Plain.read(fd, len - bytes.len()).unwrap();
        assert!(!more.is_empty(), "the stream ended early");
        bytes.extend(more);
    }
    bytes
}

/// Kernels before 5.11 lack it, and so does qemu.
fn has_epoll_pwait2() -> bool {
    // SAFETY: each pointer is null, and the call fails.
    let status = unsafe {
        libc::syscall(
            libc::SYS_epoll_pwait2,
            -1,
            0_usize,
            1,
            0_usize,
            0_usize,
            8_usize,
        )
    };
    outcome(status) != Err(libc::ENOSYS)
}

/// A call that waits until a descriptor is readable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Poller {
    Poll,
    Ppoll,
    FortifiedPoll,
    FortifiedPpoll,
    Select,
    Pselect,
    Epoll,
    EpollPwait,
    EpollPwait2,
}

impl Poller {
    pub(crate) const ALL: [Self; 9] = [
        Self::Poll,
        Self::Ppoll,
        Self::FortifiedPoll,
        Self::FortifiedPpoll,
        Self::Select,
        Self::Pselect,
        Self::Epoll,
        Self::EpollPwait,
        Self::EpollPwait2,
    ];

    /// Gives the call's count, and the events that it reported. A negative `millis` is no timeout.
    pub(crate) fn wait(self, fd: &OwnedFd, millis: c_int) -> Outcome<(usize, u32)> {
        let (fd, micros) = (fd.as_raw_fd(), i64::from(millis) * 1000);
        let spec = libc::timespec {
            tv_sec: 0,
            tv_nsec: micros * 1000,
        };
        let mut value = libc::timeval {
            tv_sec: 0,
            tv_usec: micros,
        };
        let (spec, value) = if millis < 0 {
            (ptr::null(), ptr::null_mut())
        } else {
            (&raw const spec, &raw mut value)
        };
        let (no_set, no_mask) = (ptr::null_mut(), ptr::null());
        // SAFETY: each pointer is null or to a live local, and `FD_SET` checks its bounds. The
        // epoll descriptor gets one owner.
        unsafe {
            match self {
                Self::Poll | Self::Ppoll | Self::FortifiedPoll | Self::FortifiedPpoll => {
                    let mut request = libc::pollfd {
                        fd,
                        events: libc::POLLIN,
                        revents: 0,
                    };
                    let room = size_of_val(&request);
                    let count = outcome(match self {
                        Self::Poll => libc::poll(&mut request, 1, millis),
                        Self::Ppoll => libc::ppoll(&mut request, 1, spec, no_mask),
                        Self::FortifiedPoll => __poll_chk(&mut request, 1, millis, room),
                        _ => __ppoll_chk(&mut request, 1, spec, no_mask, room),
                    })?;
                    Ok((count, request.revents as u32))
                }
                Self::Select | Self::Pselect => {
                    let mut set = mem::zeroed();
                    libc::FD_SET(fd, &mut set);
                    let count = outcome(if self == Self::Select {
                        libc::select(fd + 1, &mut set, no_set, no_set, value)
                    } else {
                        libc::pselect(fd + 1, &mut set, no_set, no_set, spec, no_mask)
                    })?;
                    Ok((count, libc::FD_ISSET(fd, &set).into()))
                }
                Self::Epoll | Self::EpollPwait | Self::EpollPwait2 => {
                    let number = outcome(libc::epoll_create1(libc::EPOLL_CLOEXEC))? as c_int;
                    let _epoll = OwnedFd::from_raw_fd(number);
                    let mut event = libc::epoll_event {
                        events: libc::EPOLLIN as u32,
                        u64: 0,
                    };
                    outcome(libc::epoll_ctl(number, libc::EPOLL_CTL_ADD, fd, &mut event))?;
                    event.events = 0;
                    let count = outcome(match self {
                        Self::Epoll => libc::epoll_wait(number, &mut event, 1, millis),
                        Self::EpollPwait2 if has_epoll_pwait2() => {
                            libc::epoll_pwait2(number, &mut event, 1, spec, no_mask)
                        }
                        _ => libc::epoll_pwait(number, &mut event, 1, millis, no_mask),
                    })?;
                    Ok((count, event.events))
                }
            }
        }
    }
}
