//! `vt::adopt`: std's and libc's threads as virtual threads.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Barrier, mpsc};
use std::{ptr, thread};

use final_runtime as vt;

use crate::harness::{
    Flag, MOMENT, OnDrop, carrier, in_process, message, ordinary_only, parks, process_status,
    quiet, recurse, run_with, unwind, wait_until, with_deadline,
};
use crate::waits::time_after;

fn adopted<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> thread::JoinHandle<T> {
    vt::adopt(|| thread::spawn(f))
}

type Routine = extern "C-unwind" fn(*mut c_void) -> *mut c_void;

// The `libc` crate declares these as functions that never unwind.
unsafe extern "C-unwind" {
    fn pthread_create(
        id: *mut libc::pthread_t,
        attributes: *const c_void,
        routine: Routine,
        argument: *mut c_void,
    ) -> i32;
    fn pthread_exit(result: *mut c_void) -> !;
    safe fn pause() -> i32;
}

/// Starts an adopted thread, whose argument is the address of `flag`.
fn create(routine: Routine, flag: &'static Flag) -> libc::pthread_t {
    let (mut id, argument) = (0, ptr::from_ref(flag).cast_mut().cast());
    // SAFETY: the id is a live local, and the flag is never freed.
    let create = || unsafe { pthread_create(&mut id, ptr::null(), routine, argument) };
    assert_eq!(vt::adopt(create), 0);
    id
}

fn own_os_name() -> String {
    let mut name = [0; 16];
    // SAFETY: the buffer has the given size, and the call leaves a C string in it.
    unsafe {
        assert_eq!(
            libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr(), 16),
            0
        );
        CStr::from_ptr(name.as_ptr()).to_str().unwrap().to_owned()
    }
}

on_one_carrier!(
    fn a_join_parks_and_gives_the_result_or_the_panic() {
        let (sender, receiver) = mpsc::channel();
        let thread = adopted(move || (receiver.recv().unwrap(), carrier()));
        parks(
            || assert_eq!(thread.join().unwrap(), (7, carrier())),
            || sender.send(7),
        );
        let payload = adopted(|| unwind("lost")).join().unwrap_err();
        assert_eq!(message(&payload), "lost");
    }

    fn descendants_are_adopted_and_later_threads_are_not() {
        let grandchild = || thread::spawn(vt::is_virtual).join().unwrap();
        assert!(adopted(grandchild).join().unwrap());
        assert!(vt::adopt(|| vt::spawn(grandchild)).join().unwrap());
        assert!(!grandchild());
    }

    fn a_name_is_the_threads_own_and_not_its_carriers() {
        let carriers_name = || std::fs::read_to_string("/proc/thread-self/comm").unwrap();
        let before = carriers_name();
        let names = || (thread::current().name().unwrap().to_owned(), own_os_name());
        let thread = vt::adopt(|| thread::Builder::new().name("clerk".into()).spawn(names));
        assert_eq!(
            thread.unwrap().join().unwrap(),
            ("clerk".into(), "clerk".into())
        );
        assert_eq!(carriers_name(), before);
    }

    fn a_thread_gets_the_stack_that_it_asks_for() {
        for (bytes, used_kib) in [(1, 2), (2 << 20, 1500), (32 << 20, 24_000)] {
            let run = move || (recurse(used_kib), vt::is_virtual());
            let thread = vt::adopt(|| thread::Builder::new().stack_size(bytes).spawn(run));
            assert_eq!(thread.unwrap().join().unwrap(), (used_kib, true));
        }
    }

    fn a_thread_that_is_detached_before_or_after_its_end_is_freed() {
        let alive = || vt::dump().threads.len();
        let (before, (sender, receiver)) = (alive(), mpsc::channel());
        drop(adopted(move || receiver.recv()));
        let ended = adopted(|| ());
        wait_until(|| ended.is_finished());
        assert_eq!(alive(), before + 2);
        sender.send(()).unwrap();
        drop(ended);
        wait_until(|| alive() == before);
    }

    fn thread_locals_are_destroyed_before_a_join_returns() {
        thread_local! {
            static KEPT: RefCell<Option<Box<dyn std::any::Any>>> = const { RefCell::new(None) };
        }
        let is_destroyed = Flag::default();
        let signal = is_destroyed.clone();
        let slow = OnDrop(move || {
            thread::sleep(MOMENT);
            signal.raise();
        });
        adopted(|| KEPT.set(Some(Box::new(slow)))).join().unwrap();
        assert!(is_destroyed.is_raised());
    }

    fn scoped_threads_are_adopted() {
        let (mut are_virtual, barrier) = ([false; 20], &Barrier::new(20));
        vt::adopt(|| {
            thread::scope(|scope| {
                for is_virtual in &mut are_virtual {
                    scope.spawn(move || {
                        barrier.wait();
                        *is_virtual = vt::is_virtual();
                    });
                }
            })
        });
        assert_eq!(are_virtual, [true; 20]);
    }

    fn pthread_exit_gives_its_value_to_each_kind_of_join() {
        extern "C-unwind" fn routine(may_end: *mut c_void) -> *mut c_void {
            // SAFETY: `create` passes a flag, and no frame here has anything to drop.
            unsafe {
                (*may_end.cast::<Flag>()).wait();
                pthread_exit(ptr::without_provenance_mut(42))
            }
        }
        static MAY_END: std::sync::LazyLock<Flag> = std::sync::LazyLock::new(Flag::default);
        let (id, mut result) = (create(routine, &MAY_END), ptr::null_mut());
        let soon = time_after(Some(libc::CLOCK_REALTIME), MOMENT);
        // SAFETY: the thread is joined once, and the pointers are to live locals.
        unsafe {
            assert_eq!(libc::pthread_tryjoin_np(id, &mut result), libc::EBUSY);
            assert_eq!(
                libc::pthread_timedjoin_np(id, &mut result, &soon),
                libc::ETIMEDOUT
            );
            MAY_END.raise();
            assert_eq!(libc::pthread_join(id, &mut result), 0);
        }
        assert_eq!(result.addr(), 42);
    }

    fn pthread_cancel_is_refused_and_the_thread_goes_on() {
        let (sender, receiver) = mpsc::channel();
        let thread = adopted(move || {
            let received = receiver.recv();
            // To glibc, a sleep is a cancellation point.
            vt::pin(|| thread::sleep(MOMENT));
            received
        });
        // SAFETY: the thread has not been joined.
        let status = unsafe { libc::pthread_cancel(thread.as_pthread_t()) };
        sender.send(7).unwrap();
        assert_eq!((status, thread.join().unwrap()), (libc::ENOTSUP, Ok(7)));
    }

    fn pthread_cancel_ends_an_os_thread() {
        extern "C-unwind" fn routine(_: *mut c_void) -> *mut c_void {
            loop {
                pause();
            }
        }
        let (mut id, mut result) = (0, ptr::null_mut());
        // SAFETY: the thread has nothing to drop and is joined once. The pointers are to live locals.
        unsafe {
            assert_eq!(
                pthread_create(&mut id, ptr::null(), routine, ptr::null_mut()),
                0
            );
            assert_eq!(libc::pthread_cancel(id), 0);
            assert_eq!(libc::pthread_join(id, &mut result), 0);
        }
        assert_eq!(result.addr(), usize::MAX, "it is not `PTHREAD_CANCELED`");
    }

    /// C code often starts its workers while it holds the mutex of their pool.
    fn a_pinned_thread_starts_an_os_thread() {
        let mut mutex = libc::PTHREAD_MUTEX_INITIALIZER;
        // SAFETY: the mutex is initialised, and does not move while it is held.
        let thread = unsafe {
            libc::pthread_mutex_lock(&mut mutex);
            let thread = adopted(vt::is_virtual);
            libc::pthread_mutex_unlock(&mut mutex);
            thread
        };
        assert!(!thread.join().unwrap());
    }
);

#[test]
fn an_os_thread_can_adopt() {
    ordinary_only!();
    assert!(with_deadline(|| adopted(vt::is_virtual).join().unwrap()));
}

#[test]
fn the_runtimes_own_threads_are_not_adopted() {
    ordinary_only!();
    run_with(quiet(1), || {
        vt::adopt(|| {
            let home = carrier();
            assert_ne!(vt::blocking(carrier), home);
            assert_ne!(quiet(1).build().unwrap().run(carrier), home);
        });
    });
}

#[test]
fn ten_thousand_threads_share_a_few_os_threads() {
    const COUNT: usize = 10_000;
    ordinary_only!();
    let test = || {
        let barrier = Arc::new(Barrier::new(COUNT + 1));
        let start = |number| {
            let barrier = Arc::clone(&barrier);
            adopted(move || (barrier.wait(), number).1)
        };
        let threads = Vec::from_iter((0..COUNT).map(start));
        assert!(process_status("Threads") < 16);
        barrier.wait();
        assert!(
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .eq(0..COUNT)
        );
    };
    in_process(&[], move || run_with(quiet(2), test)).succeeded();
}
