//! Finds the waits for things outside a run. The seed cannot decide when such a wait ends.

use std::collections::HashSet;
use std::os::fd::{BorrowedFd, RawFd};

use rustix::fs::{FileType, Stat, fstat};

use super::sockets::{Ends, Sockets};
use crate::rt::task::{Blocker, BlockerKind, TaskRef};

#[derive(Default)]
pub(super) struct Outside {
    /// Waits on sockets whose peers the run has not used so far, each with its thread's
    /// description. A thread that is ready may still use the peer.
    doubtful: Vec<(Ends, String)>,
    /// The pipes that have both ends in this process.
    own_pipes: HashSet<FileId>,
}

/// A device and an inode.
type FileId = (libc::dev_t, u64);

fn id_of(stat: &Stat) -> FileId {
    (stat.st_dev, stat.st_ino)
}

/// The descriptor that a wait is on. For a `poll`, it is the first.
pub(super) fn descriptor_of(blocker: Blocker) -> Option<RawFd> {
    use BlockerKind::{Connect, Poll, Read, Write};
    match (blocker.kind, blocker.target) {
        // These two have a target of zero if they name no descriptor.
        (Poll | Connect, 0) => None,
        (Read | Write | Poll | Connect, number) => number.try_into().ok(),
        _ => None,
    }
}

pub(super) fn failure(thread: impl std::fmt::Display, what: &str) -> String {
    format!("{thread} waited for something outside the run: {what}")
}

impl Outside {
    /// Looks at the wait that `thread` has just begun. If that is a wait for any of several
    /// descriptors, they are in `awaited`.
    pub(super) fn check_wait(
        &mut self,
        thread: &TaskRef,
        blocker: Blocker,
        awaited: &[RawFd],
        sockets: &Sockets,
    ) -> Result<(), String> {
        let mut check = |&number: &RawFd| {
            // SAFETY: the thread waits on it, and no other thread of the run has run since. It
            // goes only to calls that change nothing.
            let fd = unsafe { BorrowedFd::borrow_raw(number) };
            if let Some(ends) = Ends::of(fd).filter(|&ends| sockets.leads_outside(ends)) {
                self.doubtful.push((ends, thread.metadata.to_string()));
            }
            self.other_process_behind(fd)
        };
        let what = match blocker.kind {
            BlockerKind::Child => Some("a child process"),
            BlockerKind::OsThread => Some("the end of an OS thread"),
            BlockerKind::Poll | BlockerKind::Select if !awaited.is_empty() => {
                awaited.iter().find_map(check)
            }
            _ => descriptor_of(blocker).and_then(|number| check(&number)),
        };
        what.map_or(Ok(()), |what| Err(failure(&thread.metadata, what)))
    }

    /// Decides the doubtful waits, once no thread can run.
    pub(super) fn check_sockets(&mut self, sockets: &Sockets) -> Result<(), String> {
        for (ends, thread) in self.doubtful.drain(..) {
            if let Some(peer) = ends.peer.filter(|_| sockets.leads_outside(ends)) {
                let what = format!("the socket at {peer}, which no thread of the run has used");
                return Err(failure(thread, &what));
            }
        }
        Ok(())
    }

    fn other_process_behind(&mut self, fd: BorrowedFd<'_>) -> Option<&'static str> {
        let stat = fstat(fd).ok()?;
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::CharacterDevice => Some("a terminal or a device"),
            FileType::Fifo if !self.own_pipes.contains(&id_of(&stat)) => {
                if has_other_end(fd, &stat) == Some(false) {
                    return Some("a pipe to another process");
                }
                self.own_pipes.insert(id_of(&stat));
                None
            }
            #[cfg(target_os = "linux")]
            FileType::Socket if Ends::of(fd).is_none() => {
                let peer = socket2::SockRef::from(&fd).peer_addr().ok()?;
                let process = peer.is_unix().then(|| peer_process(fd))??;
                (process != std::process::id()).then_some("a Unix socket of another process")
            }
            _ => None,
        }
    }
}

/// Whether this process has the other end of a pipe open. Gives `None` if there is no `/proc`.
fn has_other_end(fd: BorrowedFd<'_>, pipe: &Stat) -> Option<bool> {
    use rustix::fs::{OFlags, fcntl_getfl};

    let access = |fd: BorrowedFd<'_>| Some(fcntl_getfl(fd).ok()? & OFlags::RWMODE);
    let same_end = match access(fd)? {
        OFlags::WRONLY => OFlags::WRONLY,
        _ => OFlags::RDONLY,
    };
    let links = std::fs::read_dir("/proc/self/fd").ok()?.flatten();
    let mut numbers = links.filter_map(|link| link.file_name().to_str()?.parse().ok());
    Some(numbers.any(|number| {
        // SAFETY: it is not -1, and goes only to calls that change nothing and fail if it is not open.
        let other = unsafe { BorrowedFd::borrow_raw(number) };
        fstat(other).is_ok_and(|file| id_of(&file) == id_of(pipe))
            && access(other).is_some_and(|it| it != same_end)
    }))
}

/// The process at the other end of a Unix socket, if the kernel knows it.
#[cfg(target_os = "linux")]
fn peer_process(fd: BorrowedFd<'_>) -> Option<u32> {
    use std::os::fd::AsRawFd;

    let mut peer = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let (to, mut len) = (
        (&raw mut peer).cast(),
        size_of_val(&peer) as libc::socklen_t,
    );
    // SAFETY: the kernel writes no more than `len` bytes.
    unsafe {
        libc::getsockopt(
            fd.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            to,
            &mut len,
        )
    };
    u32::try_from(peer.pid).ok().filter(|&pid| pid != 0)
}
