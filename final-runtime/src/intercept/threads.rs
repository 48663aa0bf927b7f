//! `pthread_create` under [`adopt`](crate::adopt), and the calls that wait for a thread.
//!
//! An adopted thread's `pthread_t` is the address of its control block, as for any other thread. So
//! libc's functions that only read one work on it. That address must stay its own until it has been
//! joined or detached, so the thread waits for that as the last thing it does.
//!
//! The waits here are std's, so that they park a virtual thread and block any other.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{io, mem, panic, ptr};

use libc::{pthread_attr_t, pthread_t, timespec};

use super::{Lent, can_park, interpose, time_until, to_duration};
use crate::rt::io::with_backoff;
use crate::rt::park::Wait;
use crate::rt::stack::MAX_STACK_SIZE;
use crate::rt::task::{self, BlockerKind, Routine, StdStart};
use crate::rt::{continuation, scheduler, tls};
use crate::runtime;
use crate::sys::fd;
use crate::thread::Builder;
use crate::time::virtual_clock;
use crate::util::{critical, panics};

/// The adopted threads that have not both ended and been joined or detached.
static ADOPTED: Mutex<BTreeMap<pthread_t, Arc<Adopted>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Adopted {
    /// Whether std has started it inside `test::run`, which reports a panic that nobody gets.
    is_watched: bool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Whether it has started, once that is known.
    has_started: Option<bool>,
    /// The address that it returned, once its thread-locals have been destroyed.
    result: Option<usize>,
    /// Whether it has been joined or detached.
    is_released: bool,
    is_joined: bool,
}

/// The payload with which `pthread_exit` unwinds an adopted thread.
struct Exit(usize);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}

/// The caller is pinned, since a thread of a test run must not park for a holder outside that run.
fn with_adopted<R>(f: impl FnOnce(&mut BTreeMap<pthread_t, Arc<Adopted>>) -> R) -> R {
    continuation::pin(|| f(&mut lock(&ADOPTED)))
}

impl Adopted {
    fn find(thread: pthread_t) -> Option<Arc<Self>> {
        with_adopted(|all| all.get(&thread).cloned())
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }

    /// Waits until `look` gives something, for `timeout` at most.
    fn wait_for<T>(&self, timeout: Duration, look: impl Fn(&State) -> Option<T>) -> Option<T> {
        let waited = self
            .changed
            .wait_timeout_while(lock(&self.state), timeout, |state| look(state).is_none());
        look(&waited.expect("nothing panics under this lock").0)
    }

    /// The thread's life.
    ///
    /// # Safety
    /// As for `pthread_create`, whose caller is waiting for the start.
    unsafe fn run(self: Arc<Self>, id: *mut pthread_t, routine: Routine, argument: *mut c_void) {
        // SAFETY: the call takes no argument, and the creator's pointer is valid while it waits.
        let own = unsafe {
            id.write(libc::pthread_self());
            libc::pthread_self()
        };
        with_adopted(|all| all.insert(own, Arc::clone(&self)));
        self.update(|state| state.has_started = Some(true));

        // SAFETY: the creator wants it called with this argument.
        let routine = || unsafe { routine(argument) }.expose_provenance();
        let outcome = panics::catch(|| match self.is_watched {
            true => task::watch_for_panic(routine),
            false => (routine(), None),
        });
        let (result, panic) = match outcome {
            Ok(outcome) => outcome,
            // As at the root of an OS thread, any other unwinding ends the process.
            Err(payload) => payload
                .downcast()
                .map_or_else(|_| std::process::abort(), |exit: Box<Exit>| (exit.0, None)),
        };
        tls::after_destructors(Box::new(move || {
            self.update(|state| state.result = Some(result));
            let is_joined = |state: &State| state.is_released.then_some(state.is_joined);
            if let (Some(false), Some(panic)) = (self.wait_for(Duration::MAX, is_joined), panic) {
                panic.report();
            }
            with_adopted(|all| all.remove(&own));
        }));
    }

    /// # Safety
    /// `result` is null or valid.
    unsafe fn join(&self, result: *mut *mut c_void, timeout: Duration, if_alive: c_int) -> c_int {
        if lock(&self.state).is_released {
            return libc::EINVAL;
        }
        let Some(address) = self.wait_for(timeout, |state| state.result) else {
            return if_alive;
        };
        self.update(|state| (state.is_released, state.is_joined) = (true, true));
        if !result.is_null() {
            // SAFETY: the caller's promise is the callee's requirement.
            unsafe { result.write(ptr::with_exposed_provenance_mut(address)) };
        }
        0
    }
}

/// Tells the creator if its thread is dropped without having started.
struct FailUnlessStarted(Arc<Adopted>);

impl Drop for FailUnlessStarted {
    fn drop(&mut self) {
        self.0
            .update(|state| _ = state.has_started.get_or_insert(false));
    }
}

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const pthread_attr_t, state: *mut c_int) -> c_int;
}

/// The stack size that `attributes` ask for, and whether the thread is detached. Gives `None` if
/// they ask for what only an OS thread has: a stack of the caller's, or a scheduling policy.
///
/// # Safety
/// `attributes` is null or initialised.
unsafe fn read_attributes(attributes: *const pthread_attr_t) -> Option<(usize, bool)> {
    let (mut size, mut detach, mut inherit) = (0, 0, 0);
    let (mut bottom, mut given_size) = (ptr::null_mut(), 0);
    // SAFETY: every other pointer is to a live local. Default attributes own no memory.
    unsafe {
        let mut defaults = mem::zeroed();
        libc::pthread_attr_init(&mut defaults);
        let attributes = attributes.as_ref().unwrap_or(&defaults);
        libc::pthread_attr_getstacksize(attributes, &mut size);
        libc::pthread_attr_getstack(attributes, &mut bottom, &mut given_size);
        libc::pthread_attr_getinheritsched(attributes, &mut inherit);
        pthread_attr_getdetachstate(attributes, &mut detach);
    }
    let has_own_stack = bottom.addr().wrapping_add(given_size) != 0;
    (!has_own_stack && inherit == libc::PTHREAD_INHERIT_SCHED && size <= MAX_STACK_SIZE)
        .then_some((size, detach == libc::PTHREAD_CREATE_DETACHED))
}

/// Gives `None` if the call is for libc.
///
/// # Safety
/// As for `pthread_create`.
unsafe fn adopt(
    id: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> Option<c_int> {
    // SAFETY: the caller's promise is the requirement of both callees.
    let offered =
        unsafe { StdStart::offer(|| Some(read_attributes(attributes)?.0), routine, argument) };
    if let Some(has_started) = offered {
        return Some(if has_started { 0 } else { libc::EAGAIN });
    }
    // The runtime starts its own threads in critical sections, and allocators start theirs on the
    // carrier.
    if !task::is_adopting() || critical::is_inside() || tls::is_on_carrier() {
        return None;
    }
    // The caller waits below for the new thread to start, which may need the caller's carrier.
    if task::is_virtual() && !can_park() {
        return None;
    }
    // SAFETY: the caller's promise is the callee's requirement.
    let (size, is_released) = unsafe { read_attributes(attributes) }?;
    runtime::with_current(|scheduler| scheduler.config.blocks()).ok()??;

    let adopted = Arc::new(Adopted {
        is_watched: virtual_clock::is_on() && StdStart::is_stds(routine),
        ..Adopted::default()
    });
    lock(&adopted.state).is_released = is_released;
    let (guard, lent) = (
        FailUnlessStarted(Arc::clone(&adopted)),
        Lent((id, argument)),
    );
    let life = move || {
        let (id, argument) = lent.into_inner();
        // SAFETY: the arguments are the caller's, which waits below.
        unsafe { Arc::clone(&{ guard }.0).run(id, routine, argument) }
    };
    // Entering a span would run the subscriber first. std aborts if anything uses the handle of its
    // new thread before it has set that.
    let spawned = task::without_inherited_span(|| Builder::new().stack_size(size).spawn(life));
    if let Some(task) = spawned
        .as_ref()
        .ok()
        .and_then(|handle| handle.thread().task())
    {
        let (thread, creator) = (task.metadata.id.as_u64(), task::current_id().as_u64());
        virtual_clock::with_adopted_panics(|it| it.note_start(thread, creator));
        scheduler::run_next_if_new(task);
    }
    let has_started = adopted.wait_for(Duration::MAX, |state| state.has_started);
    Some(if has_started == Some(true) {
        0
    } else {
        libc::EAGAIN
    })
}

/// Nothing announces the end of an OS thread, so it is asked for again and again.
///
/// # Safety
/// As for `pthread_join`.
unsafe fn join_os_thread(thread: pthread_t, result: *mut *mut c_void) -> c_int {
    // SAFETY: the arguments are the caller's.
    let attempt = || match unsafe { libc::pthread_tryjoin_np(thread, result) } {
        libc::EBUSY => Err(fd::would_block()),
        status => Ok::<_, io::Error>(status),
    };
    with_backoff(&Wait::on(BlockerKind::OsThread), attempt).expect("the wait has no limit")
}

interpose! {
    fn pthread_create(real, id: *mut pthread_t, attributes: *const pthread_attr_t, routine: Routine, argument: *mut c_void) -> c_int {
        crate::intercept::new_socket::note_sharing();
        // SAFETY: the arguments are the caller's.
        unsafe { adopt(id, attributes, routine, argument).unwrap_or_else(|| real(id, attributes, routine, argument)) }
    }

    fn pthread_join(real, thread: pthread_t, result: *mut *mut c_void) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            match Adopted::find(thread) {
                _ if thread == libc::pthread_self() => libc::EDEADLK,
                Some(adopted) => adopted.join(result, Duration::MAX, libc::EBUSY),
                None if can_park() => join_os_thread(thread, result),
                None => real(thread, result),
            }
        }
    }

    fn pthread_tryjoin_np(real, thread: pthread_t, result: *mut *mut c_void) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            match Adopted::find(thread) {
                Some(adopted) => adopted.join(result, Duration::ZERO, libc::EBUSY),
                None => real(thread, result),
            }
        }
    }

    fn pthread_timedjoin_np(real, thread: pthread_t, result: *mut *mut c_void, until: *const timespec) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            let Some(adopted) = Adopted::find(thread) else {
                return real(thread, result, until);
            };
            let timeout = until.as_ref().map_or(Some(Duration::MAX), |until| {
                Some(time_until(libc::CLOCK_REALTIME, to_duration(until)?))
            });
            timeout.map_or(libc::EINVAL, |timeout| adopted.join(result, timeout, libc::ETIMEDOUT))
        }
    }

    fn pthread_detach(real, thread: pthread_t) -> c_int {
        let Some(adopted) = Adopted::find(thread) else {
            // SAFETY: the argument is the caller's.
            return unsafe { real(thread) };
        };
        adopted.update(|state| state.is_released = true);
        0
    }

    /// glibc would unwind to the root of an OS thread, which an adopted one does not have.
    fn pthread_exit(real, result: *mut c_void) -> () {
        // SAFETY: the call takes no argument.
        if Adopted::find(unsafe { libc::pthread_self() }).is_some() {
            panic::resume_unwind(Box::new(Exit(result.expose_provenance())));
        }
        // SAFETY: the argument is the caller's.
        unsafe { real(result) }
    }

    fn pthread_cancel(real, thread: pthread_t) -> c_int {
        // SAFETY: the argument is the caller's.
        Adopted::find(thread).map_or_else(|| unsafe { real(thread) }, |_| libc::ENOTSUP)
    }
}
