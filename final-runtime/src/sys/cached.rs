//! File calls that Linux answers from its caches, or else refuses. Each gives `None`
//! where the compensator pool must be asked instead.

use std::ffi::CString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::check;
use super::fd::{self, Direction};

/// `RESOLVE_CACHED` came with Linux 5.12. Asking for it also rules out 5.9 and 5.10,
/// whose `RWF_NOWAIT` can report an end of file that is not there.
static SUPPORTED: LazyLock<bool> = LazyLock::new(|| match openat2(Path::new("/"), libc::O_PATH) {
    Ok(_) => true,
    Err(error) => error.kind() == ErrorKind::WouldBlock,
});

/// A file system with a server asks it on `open` and `stat` even when the path is
/// cached, and a path does not show where it leads. So the first such file that is met
/// sends every later lookup to the pool.
static MET_A_SERVER: AtomicBool = AtomicBool::new(false);

fn openat2(path: &Path, flags: libc::c_int) -> io::Result<File> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // The kernel's `open_how`: flags, mode and how to resolve.
    let how = [(flags | libc::O_CLOEXEC) as u64, 0, libc::RESOLVE_CACHED];
    let (call, size) = (libc::SYS_openat2, size_of_val(&how));
    // SAFETY: the path is a C string, and `how` is as long as `size` says.
    let fd = unsafe { libc::syscall(call, libc::AT_FDCWD, path.as_ptr(), how.as_ptr(), size) };
    let fd = check(fd as libc::c_int)?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(fd) })
}

#[inline(never)]
fn look_up(path: &Path, flags: libc::c_int) -> Option<io::Result<(File, Metadata)>> {
    if !*SUPPORTED || MET_A_SERVER.load(Relaxed) {
        return None;
    }
    let file = match openat2(path, flags) {
        Ok(file) => file,
        Err(error) => return (error.kind() == ErrorKind::NotFound).then_some(Err(error)),
    };
    let metadata = file.metadata().ok()?;
    if !is_local(&file, &metadata) {
        MET_A_SERVER.store(true, Relaxed);
    }
    Some(Ok((file, metadata)))
}

/// Opens `path` for reading, in non-blocking mode, since it may turn out to be a FIFO.
pub(crate) fn open(path: &Path) -> Option<io::Result<(File, Metadata)>> {
    // A device's driver may do anything in `open`.
    if path.starts_with("/dev") {
        return None;
    }
    look_up(path, libc::O_RDONLY | libc::O_NONBLOCK)
}

pub(crate) fn metadata(path: &Path, follow_links: bool) -> Option<io::Result<Metadata>> {
    let flags = if follow_links { 0 } else { libc::O_NOFOLLOW };
    Some(look_up(path, libc::O_PATH | flags)?.map(|(_, metadata)| metadata))
}

/// Whether the metadata of an open file is in memory, and not with a server.
pub(crate) fn is_local(file: &File, metadata: &Metadata) -> bool {
    /// NFS, FUSE, CIFS, SMB2, 9P, Ceph, two kinds of AFS, Lustre and GPFS.
    const WITH_SERVERS: [u32; 10] = [
        0x6969,
        0x6573_5546,
        0xff53_4d42,
        0xfe53_4d42,
        0x0102_1997,
        0x00c3_6400,
        0x5346_414f,
        0x6b41_4653,
        0x0bd0_0bd0,
        0x4750_4653,
    ];
    /// Devices that were found to be local. No file system has the number zero.
    static KNOWN: [AtomicU64; 13] = [const { AtomicU64::new(0) }; 13];

    let known = &KNOWN[metadata.dev() as usize % KNOWN.len()];
    if known.load(Relaxed) == metadata.dev() {
        return true;
    }
    let mut status = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the pointer is to room for one `statfs`, which a success fills.
    let is_local = unsafe {
        libc::fstatfs(file.as_raw_fd(), status.as_mut_ptr()) == 0
            && !WITH_SERVERS.contains(&(status.assume_init().f_type as u32))
    };
    if is_local {
        known.store(metadata.dev(), Relaxed);
    }
    is_local
}

/// Reads at `offset`, or else at the cursor. Zero means the end of the file, but a
/// short read may only mean the end of what is cached.
pub(crate) fn read(file: &File, buf: &mut [u8], offset: Option<u64>) -> Option<usize> {
    if !*SUPPORTED {
        return None;
    }
    let offset = offset.map_or(Some(-1), |offset| offset.try_into().ok())?;
    let piece = libc::iovec {
        iov_base: buf.as_mut_ptr().cast(),
        iov_len: buf.len(),
    };
    // SAFETY: there is one piece, as the count says, and it describes `buf`.
    let read = unsafe { libc::preadv2(file.as_raw_fd(), &piece, 1, offset, libc::RWF_NOWAIT) };
    read.try_into().ok()
}

/// Gives `WouldBlock` as long as a blocking `open` of this FIFO would still wait.
#[inline(never)]
pub(crate) fn expect_writer(fifo: &File) -> io::Result<()> {
    // Copying from an empty FIFO takes nothing out. It finds the end if there is no
    // writer, and would block if there is one.
    let (_reader, scratch) = io::pipe()?;
    let flags = libc::SPLICE_F_NONBLOCK;
    // SAFETY: the call takes no pointer, and both descriptors are open.
    let copied = unsafe { libc::tee(fifo.as_raw_fd(), scratch.as_raw_fd(), 1, flags) };
    // The kernel looks for a signal before it looks for a writer.
    let has_writer = match check(copied as libc::c_int) {
        Ok(copied) => copied > 0,
        Err(error) => error.kind() != ErrorKind::Interrupted,
    };
    // One that has come and gone leaves it ready.
    match has_writer || fd::is_ready(fifo.as_fd(), Direction::Read)? {
        true => Ok(()),
        false => Err(fd::would_block()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::OpenOptionsExt;
    use std::os::unix::thread::JoinHandleExt;

    use super::*;

    #[test]
    fn a_signal_is_not_taken_for_a_writer() {
        extern "C" fn ignore(_: libc::c_int) {}
        // SAFETY: all zeroes is a valid `sigaction`, which restarts no call, and the
        // handler does nothing.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = ignore as *const () as libc::sighandler_t;
            libc::sigaction(libc::SIGUSR2, &action, std::ptr::null_mut());
        }
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("fifo");
        let made = std::process::Command::new("mkfifo").arg(&path).status();
        assert!(made.unwrap().success());
        let mut options = File::options();
        let fifo = options.read(true).custom_flags(libc::O_NONBLOCK).open(path);
        let fifo = fifo.unwrap();

        let opener = std::thread::spawn(move || (0..20_000).all(|_| expect_writer(&fifo).is_err()));
        while !opener.is_finished() {
            // SAFETY: a thread's id is valid until it is joined.
            unsafe { libc::pthread_kill(opener.as_pthread_t(), libc::SIGUSR2) };
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        assert!(opener.join().unwrap());
    }
}
