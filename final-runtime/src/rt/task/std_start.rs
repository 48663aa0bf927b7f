//! Has std set up a named thread, so that std knows the name.
//!
//! std gives a thread its name, and the test harness's capture of output, only in the routine that
//! it passes to `pthread_create`. So the spawner asks std for a thread, and this crate's
//! `pthread_create` hands the routine over instead of starting one. The virtual thread then calls
//! the routine as its first act.

use std::cell::Cell;
use std::ffi::c_void;
use std::os::unix::thread::JoinHandleExt;
use std::{io, panic, ptr};

use super::runnable::run_body;
use super::with_current;
use crate::util::critical::Critical;
use crate::util::panics;

/// The stack size that std is asked for. It tells std's call from one that an allocator makes.
const MARK: usize = (1 << 20) + 0x1040;

pub(crate) type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// std's routine, and the address of its argument.
#[derive(Debug)]
pub(crate) struct StdStart(Routine, usize);

/// Is given the start, and says whether a thread will run it.
type Taker<'a> = &'a mut dyn FnMut(StdStart) -> bool;

thread_local! {
    static TAKER: Cell<*mut Taker<'static>> = const { Cell::new(ptr::null_mut()) };
}

impl StdStart {
    /// Calls `spawn` once. It gets `None` if the program has a `pthread_create` of its own.
    pub(crate) fn prepare(
        name: &str,
        spawn: impl FnOnce(Option<Self>) -> io::Result<()>,
    ) -> io::Result<()> {
        // A compact thread shares `TAKER` with others, so it must not switch while that is set.
        let (mut pending, mut outcome) = (Some((spawn, Critical::enter())), None);
        let mut take = |start| {
            let (spawn, _) = pending.take().expect("`TAKER` is taken once");
            // A panic must not unwind through `pthread_create`.
            let spawned = outcome.insert(panics::catch(|| spawn(Some(start))));
            matches!(spawned, Ok(Ok(())))
        };
        let body = || {
            // SAFETY: a virtual thread gets here only through `run`. An OS thread does nothing.
            with_current(|me| unsafe { run_body(me) });
        };
        let builder = std::thread::Builder::new().name(name.into());
        let mut taker: Taker<'_> = &mut take;
        TAKER.set(ptr::from_mut(&mut taker).cast());
        let handle = panics::catch(|| builder.stack_size(MARK).spawn(body));
        if pending.is_some() {
            TAKER.set(ptr::null_mut());
        }
        let handle = handle.unwrap_or_else(|payload| panic::resume_unwind(payload));
        if let Some((spawn, critical)) = pending {
            drop(critical);
            return spawn(None);
        }
        // There is no OS thread to detach.
        let _ = handle.map(JoinHandleExt::into_pthread_t);
        let outcome = outcome.expect("`take` has been called");
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// Whether `routine` is the one with which std starts its threads.
    pub(crate) fn is_stds(routine: Routine) -> bool {
        let mut is_same = false;
        let _refused = Self::prepare("", |start| {
            is_same = start.is_some_and(|start| ptr::fn_addr_eq(start.0, routine));
            Err(io::ErrorKind::Other.into())
        });
        is_same
    }

    /// The part of `pthread_create`. Gives `None` unless [`prepare`](Self::prepare) has caused the
    /// call, and otherwise whether a thread has started. If none has, std frees the argument.
    ///
    /// # Safety
    /// `routine` may be called once with `argument`, on a new thread.
    pub(crate) unsafe fn offer(
        stack_size: impl FnOnce() -> Option<usize>,
        routine: Routine,
        argument: *mut c_void,
    ) -> Option<bool> {
        if TAKER.get().is_null() || stack_size() != Some(MARK) {
            return None;
        }
        // SAFETY: the pointer is set only while `prepare` waits further up this stack.
        let take = unsafe { &mut *TAKER.replace(ptr::null_mut()) };
        Some(take(Self(routine, argument.expose_provenance())))
    }

    /// Stands in for [`run_body`].
    ///
    /// # Safety
    /// As for that function. The thread has run nothing yet, not even the allocator.
    pub(super) unsafe fn run(&self) {
        // SAFETY: the caller is the new thread that `offer` was promised.
        unsafe { (self.0)(ptr::with_exposed_provenance_mut(self.1)) };
    }
}
