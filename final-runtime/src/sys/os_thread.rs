//! Asking the OS what another thread of this process is doing.

use std::time::Duration;

use super::signal::INTERRUPT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doing {
    /// On a processor, or waiting for one.
    Running,
    /// Asleep in a system call, which is named if the OS says which.
    Blocked(Option<&'static str>),
    /// Asleep in a system call on a file or a folder.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    WaitingForFile(&'static str),
    /// Asleep on a lock, a condition variable or a channel.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    WaitingForLock,
    /// Asleep in a page fault, or behind another thread's change to the address space.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    WaitingForMemory,
}

/// Every method is harmless after the thread has exited.
pub(crate) struct OsThread {
    native: Native,
}

impl OsThread {
    pub(crate) fn current() -> Self {
        Self {
            native: Native::current(),
        }
    }
}

#[cfg(target_os = "linux")]
struct Native {
    id: libc::pid_t,
    clock: libc::clockid_t,
}

#[cfg(target_os = "linux")]
impl Native {
    fn current() -> Self {
        let mut clock = 0;
        // SAFETY: both calls ask about the calling thread, and `clock` is a live local.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        let id = rustix::thread::gettid().as_raw_nonzero().get();
        Self { id, clock }
    }
}

#[cfg(target_os = "linux")]
impl OsThread {
    pub(crate) fn processor_time(&self) -> Option<Duration> {
        // rustix's `clock_gettime` cannot name the clock of another thread.
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `time` is a live local, and a stale clock is only an error.
        super::check(unsafe { libc::clock_gettime(self.native.clock, &mut time) }).ok()?;
        Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// `None` if `/proc` cannot be read.
    pub(crate) fn doing(&self) -> Option<Doing> {
        let id = self.native.id;
        let read = |file| super::fd::read_file(&format!("/proc/self/task/{id}/{file}")).ok();
        // The state follows the thread's name, which is in brackets and can be anything.
        let stat = read("stat")?;
        let name_end = stat.iter().rposition(|&byte| byte == b')')?;
        if !matches!(stat.get(name_end + 2)?, b'S' | b'D') {
            return Some(Doing::Running);
        }
        Some(asleep_in(&read("syscall").unwrap_or_default()))
    }

    /// Makes it run the hook of [`hook_interrupts`](super::signal::hook_interrupts).
    pub(crate) fn interrupt(&self) {
        let process = rustix::process::getpid().as_raw_nonzero().get();
        // SAFETY: the call takes no pointer, and reaches only this process.
        unsafe { libc::syscall(libc::SYS_tgkill, process, self.native.id, INTERRUPT) };
    }
}

/// Reads the `syscall` file of a thread that was asleep a moment ago.
#[cfg(target_os = "linux")]
fn asleep_in(file: &[u8]) -> Doing {
    use libc::{SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap};
    const NO_CALL: libc::c_long = -1;
    const MEMORY: [libc::c_long; 7] = [
        NO_CALL,
        SYS_brk,
        SYS_madvise,
        SYS_mmap,
        SYS_mprotect,
        SYS_mremap,
        SYS_munmap,
    ];

    let file = String::from_utf8_lossy(file);
    let mut words = file.split_whitespace();
    let first_word = words.next().unwrap_or_default();
    match first_word.parse() {
        Ok(libc::SYS_futex) => Doing::WaitingForLock,
        Ok(number) if MEMORY.contains(&number) => Doing::WaitingForMemory,
        Ok(number) => match system_call_name(number) {
            Some(name) if is_on_a_file(name, words.next()) => Doing::WaitingForFile(name),
            name => Doing::Blocked(name),
        },
        Err(_) if first_word == "running" => Doing::Running,
        Err(_) => Doing::Blocked(None),
    }
}

/// Whether the system call `name` works on the file system. Its first argument is in hexadecimal.
#[cfg(target_os = "linux")]
fn is_on_a_file(name: &str, first_argument: Option<&str>) -> bool {
    const ALWAYS: &str = "open stat getdents unlink mkdir rename ftruncate fallocate fsync \
                          fdatasync sync msync flock copy_file_range";
    const BY_DESCRIPTOR: &str = "read pread write pwrite fcntl";
    let is_among = |prefixes: &str| prefixes.split(' ').any(|it| name.starts_with(it));
    // The link is read and not followed, because the file system may be one that hangs.
    let path = || {
        let fd = u32::from_str_radix(first_argument?.strip_prefix("0x")?, 16).ok()?;
        rustix::fs::readlink(format!("/proc/self/fd/{fd}"), Vec::new()).ok()
    };
    let is_file = |path: &[u8]| path.starts_with(b"/") && !path.starts_with(b"/dev/");
    is_among(ALWAYS) || is_among(BY_DESCRIPTOR) && path().is_some_and(|it| is_file(it.as_bytes()))
}

/// The names of the calls that block.
#[cfg(target_os = "linux")]
fn system_call_name(number: libc::c_long) -> Option<&'static str> {
    macro_rules! find {
        ($($call:ident)*) => {
            [$((libc::$call, stringify!($call))),*].into_iter().find(|call| call.0 == number)
        };
    }
    let found = find!(
        SYS_read SYS_readv SYS_pread64 SYS_preadv SYS_preadv2 SYS_write SYS_writev SYS_pwrite64
        SYS_pwritev SYS_pwritev2 SYS_recvfrom SYS_recvmsg SYS_recvmmsg SYS_sendto SYS_sendmsg
        SYS_sendmmsg SYS_accept SYS_accept4 SYS_connect SYS_openat SYS_openat2 SYS_close SYS_statx
        SYS_getdents64 SYS_unlinkat SYS_mkdirat SYS_renameat2 SYS_ftruncate SYS_fallocate SYS_fsync
        SYS_fdatasync SYS_sync SYS_msync SYS_flock SYS_fcntl SYS_ioctl SYS_splice
        SYS_copy_file_range SYS_nanosleep SYS_clock_nanosleep SYS_ppoll SYS_pselect6
        SYS_epoll_pwait SYS_wait4 SYS_waitid SYS_clone SYS_clone3 SYS_rt_sigtimedwait
        SYS_rt_sigsuspend SYS_semtimedop SYS_msgrcv SYS_mq_timedreceive SYS_getrandom
        SYS_io_uring_enter SYS_restart_syscall SYS_epoll_ctl SYS_shutdown SYS_setsockopt
    );
    #[cfg(target_arch = "x86_64")]
    let found = found.or(find!(
        SYS_open SYS_rename SYS_unlink SYS_mkdir SYS_poll SYS_select SYS_epoll_wait SYS_pause
        SYS_sendfile SYS_vfork
    ));
    found?.1.strip_prefix("SYS_")
}

#[cfg(target_os = "macos")]
struct Native {
    pthread: libc::pthread_t,
    port: libc::mach_port_t,
}

#[cfg(target_os = "macos")]
impl Native {
    fn current() -> Self {
        // SAFETY: both calls ask about the calling thread.
        unsafe {
            let pthread = libc::pthread_self();
            let port = libc::pthread_mach_thread_np(pthread);
            Self { pthread, port }
        }
    }
}

#[cfg(target_os = "macos")]
impl OsThread {
    fn info(&self) -> Option<libc::thread_basic_info> {
        let mut info = std::mem::MaybeUninit::<libc::thread_basic_info>::uninit();
        let mut count = libc::THREAD_BASIC_INFO_COUNT;
        let flavour = libc::THREAD_BASIC_INFO as libc::thread_flavor_t;
        // SAFETY: `count` is the size of `info`, which the call fills if it succeeds.
        unsafe {
            let status = libc::thread_info(
                self.native.port,
                flavour,
                info.as_mut_ptr().cast(),
                &mut count,
            );
            (status == libc::KERN_SUCCESS).then(|| info.assume_init())
        }
    }

    pub(crate) fn processor_time(&self) -> Option<Duration> {
        let info = self.info()?;
        let micros =
            |time: libc::time_value_t| time.seconds as u64 * 1_000_000 + time.microseconds as u64;
        Some(Duration::from_micros(
            micros(info.user_time) + micros(info.system_time),
        ))
    }

    pub(crate) fn doing(&self) -> Option<Doing> {
        Some(match self.info()?.run_state {
            libc::TH_STATE_WAITING | libc::TH_STATE_UNINTERRUPTIBLE => Doing::Blocked(None),
            _ => Doing::Running,
        })
    }

    /// Makes it run the hook of [`hook_interrupts`](super::signal::hook_interrupts).
    pub(crate) fn interrupt(&self) {
        // SAFETY: macOS looks the handle up among the live threads before it uses it.
        unsafe { libc::pthread_kill(self.native.pthread, INTERRUPT) };
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::{Doing, asleep_in};

    #[test]
    fn only_a_sleep_in_a_system_call_is_blamed_on_one() {
        let call = |number| asleep_in(format!("{number} 0x3 0x0 0x7ffc 0x7f12\n").as_bytes());
        assert_eq!(call(libc::SYS_ppoll), Doing::Blocked(Some("ppoll")));
        assert_eq!(call(libc::SYS_openat), Doing::WaitingForFile("openat"));
        assert_eq!(call(libc::SYS_futex), Doing::WaitingForLock);
        assert_eq!(call(libc::SYS_mmap), Doing::WaitingForMemory);
        assert_eq!(asleep_in(b"-1 0x7ffc 0x7f12\n"), Doing::WaitingForMemory);
        assert_eq!(asleep_in(b"running\n"), Doing::Running);
        assert_eq!(asleep_in(b""), Doing::Blocked(None));
    }

    #[test]
    fn a_read_is_blamed_on_a_file_only_if_its_descriptor_is_one() {
        use std::os::fd::AsRawFd;

        let read = |fd: i32| asleep_in(format!("{} {fd:#x} 0x0\n", libc::SYS_read).as_bytes());
        let file = std::fs::File::open("/proc/self/stat").unwrap();
        let (pipe, _writer) = std::io::pipe().unwrap();
        assert_eq!(read(file.as_raw_fd()), Doing::WaitingForFile("read"));
        assert_eq!(read(pipe.as_raw_fd()), Doing::Blocked(Some("read")));
    }
}
