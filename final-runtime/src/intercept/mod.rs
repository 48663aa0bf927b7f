//! libc's blocking functions, defined again so that they park a virtual thread.
//!
//! std, published crates and C libraries all wait through a few dozen functions of libc. This
//! module defines those in the program itself, so every such call comes here first. On a virtual
//! thread that can leave its carrier, it becomes a park. On an OS thread, and on a thread that is
//! pinned, compact or bound, it goes straight on to libc. The exceptions are two futex waits: std's
//! `park` on a pinned thread, and a compact thread's wait inside [`crate::io::stdout`] or `stderr`.
//!
//! | module | calls | they become |
//! |---|---|---|
//! | [`futex`], [`futex_table`] | `syscall(SYS_futex)`: locks, channels and parks | a wait queue for each address |
//! | [`sleep`] | the sleeps, and `sched_yield` | a timer, or a yield |
//! | [`sockets`], [`streams`] | reads and writes on sockets, pipes and terminals | a wait in the poller |
//! | [`batches`], [`splice`] | `sendmmsg`, `recvmmsg`, `splice` and `sendfile` | the same; on a socket, the last two then run on the pool |
//! | [`connections`] | `accept` and `connect` | a wait in the poller; `accept` then runs on the pool |
//! | [`poll`] | `poll`, `select` and `epoll_wait` | a wait in the poller |
//! | [`children`] | `waitpid` and its like | the same, on a pidfd |
//! | [`pooled`] | name lookups, `fsync` and `flock` | a call on the compensator pool |
//! | [`threads`] | `pthread_create` under `adopt`, and `pthread_join` | a spawn, and a park |
//! | [`clock`] | `clock_gettime`, under `test::run` | a reading of virtual time |
//!
//! Six more keep those right: [`call`] has what the calls on descriptors share, [`settings`]
//! notices when a descriptor is closed or changed, [`new_socket`] knows whether a socket may be
//! shared, [`signals`] keeps a signal handler from parking,
//! [`spawning`] shields one of std's reads from cancellation, and [`static_guards`] pins a thread
//! while it initialises a C++ static.
//!
//! What is remembered about a descriptor between two calls is only a hint, and no result depends on
//! it. So its flags and timeouts may be set in any way, and its number may be reused unseen while no
//! call waits on it.

mod batches;
mod call;
mod children;
mod clock;
mod connections;
mod futex;
mod futex_table;
mod new_socket;
mod poll;
mod pooled;
mod settings;
mod signals;
mod sleep;
mod sockets;
mod spawning;
mod splice;
mod static_guards;
mod streams;
mod threads;

use std::io;
use std::time::Duration;

use errno::{Errno, errno, set_errno};

use crate::rt::continuation::can_leave_own_stack as can_park;
use crate::rt::io::{directly, run_interruptibly, try_blocking_as};
use crate::rt::park::Wait;
use crate::rt::task::{BlockerKind, Cancelled};
use crate::rt::tls::interpose::{Symbol, interpose};
use crate::time::virtual_clock;

/// As `interpose!`, for functions that have nothing to do on an OS thread. There each costs one test
/// and a jump, because its body and that body's large frame are in another function.
macro_rules! interpose_for_virtual {
    ($($(#[$doc:meta])*
       fn $name:ident($real:ident $(, $arg:ident: $type:ty)*) -> $result:ty $body:block)*) => {
        $crate::rt::tls::interpose::interpose! {$(
            $(#[$doc])*
            fn $name($real $(, $arg: $type)*) -> $result {
                if !$crate::rt::task::is_virtual() {
                    // SAFETY: the arguments are the caller's.
                    return unsafe { $real($($arg),*) };
                }
                $crate::intercept::out_of_line(move || $body)
            }
        )*}
    };
}
use interpose_for_virtual;

#[inline(never)]
fn out_of_line<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// Finds libc's functions as the program starts. `dlsym` allocates, and allocators call these.
#[used]
#[unsafe(link_section = ".init_array")]
static RESOLVE_AT_START: extern "C" fn() = {
    extern "C" fn resolve() {
        let lists = [
            batches::SYMBOLS,
            children::SYMBOLS,
            clock::SYMBOLS,
            connections::SYMBOLS,
            futex::SYMBOLS,
            poll::SYMBOLS,
            pooled::SYMBOLS,
            settings::SYMBOLS,
            signals::SYMBOLS,
            sleep::SYMBOLS,
            sockets::SYMBOLS,
            splice::SYMBOLS,
            streams::SYMBOLS,
            threads::SYMBOLS,
        ];
        lists
            .into_iter()
            .flatten()
            .copied()
            .for_each(Symbol::resolve);
        std::hint::black_box((&static_guards::SYMBOLS, &poll::EPOLL_PWAIT2));
        spawning::notice_forks();
    }
    resolve
};

/// A libc function's result, which is -1 if `errno` has an error.
#[inline]
fn check<T: From<i8> + PartialEq>(status: T) -> io::Result<T> {
    if status == T::from(-1) {
        Err(io::Error::last_os_error())
    } else {
        Ok(status)
    }
}

/// Makes a call that may park, and gives its outcome as libc would. A success leaves `errno` alone.
#[inline]
fn to_status<T: From<i8>>(call: impl FnOnce() -> io::Result<T>) -> T {
    let before = errno();
    let (status, after) = match call() {
        Ok(status) => (status, before),
        Err(error) => (T::from(-1), Errno(error_number(&error))),
    };
    set_errno(after);
    status
}

fn error_number(error: &io::Error) -> i32 {
    let cancellation = || Cancelled::cause_of(error).map(Cancelled::error_number);
    error
        .raw_os_error()
        .or_else(cancellation)
        .unwrap_or(libc::EIO)
}

/// Gives `None` for a time that the kernel would refuse.
fn to_duration(time: &libc::timespec) -> Option<Duration> {
    let nanos = u32::try_from(time.tv_nsec)
        .ok()
        .filter(|&nanos| nanos < 1_000_000_000)?;
    Some(Duration::new(time.tv_sec.try_into().ok()?, nanos))
}

/// How long it is until `clock` reads `time`.
fn time_until(clock: libc::clockid_t, time: Duration) -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::clock_gettime(clock, &mut now) };
    time.saturating_sub(to_duration(&now).unwrap_or_default())
}

/// The arguments of a C function, which may be used on another OS thread while their caller waits.
struct Lent<T>(T);

// SAFETY: it is made only round calls of libc functions that keep nothing for their calling thread.
unsafe impl<T> Send for Lent<T> {}

impl<T> Lent<T> {
    fn into_inner(self) -> T {
        self.0
    }
}

/// Makes a call of libc on the compensator pool, and brings its `errno` back.
///
/// # Safety
/// `call` may be made on any OS thread, and the caller is not compact.
unsafe fn on_pool<T>(kind: BlockerKind, call: impl Fn() -> T) -> T {
    let (lent, before) = (Lent(&call), errno());
    let outcome = try_blocking_as(kind.into(), move || {
        set_errno(before);
        Lent((lent.into_inner()(), errno()))
    });
    // If the OS refuses the pool a thread, the call holds the carrier.
    let Ok(Lent((result, after))) = outcome else {
        return call();
    };
    set_errno(after);
    result
}

/// Makes a system call that may never end on the compensator pool, while the caller keeps its
/// carrier for up to `hold` and then parks. Gives `None` if a signal has ended the call. One is sent
/// when `wait` gives up.
///
/// # Safety
/// As for [`on_pool`].
unsafe fn on_pool_until<T: Send>(
    wait: &Wait,
    hold: Duration,
    call: impl Fn() -> io::Result<T>,
) -> Option<io::Result<T>> {
    let lent = Lent(&call);
    // On virtual time, a seed could not say when a thread of the pool finishes.
    let on_pool = (!virtual_clock::is_on())
        // SAFETY: the caller is not compact.
        .then(|| unsafe { run_interruptibly(wait, hold, move || lent.into_inner()()) });
    // If the OS refuses the pool a thread, the call holds the carrier.
    match on_pool
        .and_then(Result::ok)
        .unwrap_or_else(|| directly(&call))
    {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => None,
        result => Some(result),
    }
}
