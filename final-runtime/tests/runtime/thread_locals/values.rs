//! What an OS thread has to itself, an ordinary thread has to itself too.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use errno::{Errno, errno, set_errno};
use final_runtime as vt;
use parking_lot::ReentrantMutex;
use vt::sync::Barrier;

use super::moves::{change_carrier, run_movable};
use crate::harness::{Flag, MOMENT, OnDrop, is_bound, join_all, quiet, run_on, run_with, unwind};

const THREADS: usize = 8;
const FIRST_VALUE: usize = 0x5EED;

// The compiler puts each of these in another part of the block, or fills it at its first use.
thread_local! {
    static NUMBER: Cell<usize> = const { Cell::new(FIRST_VALUE) };
    static ZERO: Cell<usize> = const { Cell::new(0) };
    static LIST: RefCell<Vec<usize>> = RefCell::new(vec![FIRST_VALUE]);
}

fn values() -> (usize, usize, Vec<usize>) {
    (NUMBER.get(), ZERO.get(), LIST.with_borrow(Vec::clone))
}

/// Checks that the caller's values are new, and that what it writes is still there after `wait`.
fn write_and_read_back(mark: usize, wait: impl FnOnce()) {
    assert_eq!(values(), (FIRST_VALUE, 0, vec![FIRST_VALUE]));
    NUMBER.set(mark);
    ZERO.set(!mark);
    LIST.with_borrow_mut(|list| list.push(mark));
    wait();
    assert_eq!(values(), (mark, !mark, vec![FIRST_VALUE, mark]));
}

/// `start_all` runs a part on each of `THREADS` threads. All have written before any reads.
fn check_values_are_own(start_all: fn(Arc<dyn Fn(usize) + Send + Sync>)) {
    for count in [1, 3] {
        run_on(count, move || {
            let all = Barrier::new(THREADS);
            let part = move |index| write_and_read_back(index, || _ = all.wait());
            write_and_read_back(THREADS, || start_all(Arc::new(part)));
        });
    }
}

#[test]
fn spawned_threads_have_their_own_values() {
    check_values_are_own(|part| {
        join_all((0..THREADS).map(|index| {
            let part = Arc::clone(&part);
            vt::spawn(move || part(index))
        }));
    });
}

#[test]
fn scoped_threads_have_their_own_values() {
    check_values_are_own(|part| {
        let part = &part;
        vt::scope(|scope| {
            for index in 0..THREADS {
                scope.spawn(move || part(index));
            }
        });
    });
}

#[test]
fn the_tasks_of_a_task_scope_have_their_own_values() {
    check_values_are_own(|part| {
        let part = &part;
        vt::TaskScope::new().in_completion_order(|tasks| {
            for index in 0..THREADS {
                tasks.spawn(move || part(index));
            }
            assert_eq!(tasks.results().count(), THREADS);
        });
    });
}

#[test]
fn a_thread_on_a_reused_stack_starts_with_new_values() {
    let places = run_on(1, || {
        let place_of_thread = |index| {
            let part = move || {
                write_and_read_back(index, vt::yield_now);
                NUMBER.with(|number| number.as_ptr().addr())
            };
            vt::spawn(part).join().unwrap()
        };
        (0..THREADS).map(place_of_thread).collect::<HashSet<_>>()
    });
    assert!(is_bound() || places.len() < THREADS, "none was reused");
}

#[test]
fn values_and_references_to_them_are_kept_across_moves_between_carriers() {
    thread_local!(static SHARED: Rc<Cell<usize>> = Rc::default());
    run_movable(|| {
        write_and_read_back(1, change_carrier);
        let shared = SHARED.with(Rc::clone);
        NUMBER.with(|number| {
            for lap in 0..4 {
                number.set(lap);
                shared.set(lap);
                change_carrier();
                // A call that is not inlined has to find the address again.
                let (read, find): (fn() -> _, fn() -> _) =
                    black_box((|| NUMBER.get(), || SHARED.with(Rc::clone)));
                assert_eq!(read(), lap);
                assert!(Rc::ptr_eq(&find(), &shared));
            }
        });
    });
}

#[test]
fn each_thread_is_another_to_std() {
    let id = || std::thread::current().id();
    run_on(1, move || {
        let mut ids = join_all((0..THREADS).map(|_| vt::spawn(id)));
        ids.push(id());
        assert_eq!(HashSet::<_>::from_iter(ids).len(), THREADS + 1);
    });
}

#[test]
fn a_thread_that_moves_is_the_same_to_std_and_keeps_its_unpark() {
    run_movable(|| {
        let me = std::thread::current();
        me.unpark();
        change_carrier();
        assert_eq!(std::thread::current().id(), me.id());
        // On a bound thread the library's own waits may use the permit up.
        if !is_bound() {
            std::thread::park();
        }
    });
}

#[test]
fn only_the_thread_that_unwinds_is_panicking() {
    run_on(1, || {
        let (unwinding, seen) = (Flag::default(), Flag::default());
        let (now_unwinding, until_seen) = (unwinding.clone(), seen.clone());
        let victim = vt::spawn(move || {
            let _parks = OnDrop(|| {
                now_unwinding.raise();
                until_seen.wait();
                assert!(std::thread::panicking());
            });
            unwind("planned");
        });
        unwinding.wait();
        let views = (
            std::thread::panicking(),
            vt::spawn(std::thread::panicking).join().unwrap(),
        );
        seen.raise();
        assert!(victim.join().is_err());
        assert_eq!(views, (false, false));
    });
}

#[test]
fn a_thread_may_move_while_it_unwinds() {
    run_movable(|| {
        let was_panicking = Cell::new(false);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let _moves = OnDrop(|| {
                change_carrier();
                was_panicking.set(std::thread::panicking());
            });
            unwind("planned");
        }));
        assert!(outcome.is_err() && was_panicking.get());
        for _ in 0..2 {
            assert!(!std::thread::panicking() && !vt::on_carrier(std::thread::panicking));
            change_carrier();
        }
    });
}

#[test]
fn each_thread_has_its_own_errno() {
    run_on(1, || {
        let written = Arc::new(AtomicUsize::new(0));
        join_all((1..=THREADS as i32).map(|number| {
            let written = Arc::clone(&written);
            vt::spawn(move || {
                set_errno(Errno(number));
                written.fetch_add(1, SeqCst);
                // A yield makes no system call that can fail.
                while written.load(SeqCst) < THREADS {
                    vt::yield_now();
                }
                assert_eq!(errno(), Errno(number));
            })
        }));
    });
}

#[test]
fn a_failed_call_sets_the_errno_of_its_thread_after_a_move() {
    run_movable(|| {
        for _ in 0..2 {
            change_carrier();
            set_errno(Errno(0));
            let error = std::fs::File::open("/no/such/file").unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::ENOENT));
        }
    });
}

/// With one value for several threads, std would drop that of the first to finish initialising.
#[test]
fn threads_that_park_in_an_initialiser_each_keep_the_value_that_they_made() {
    static ALL: Barrier = Barrier::new(THREADS);
    static MADE: AtomicUsize = AtomicUsize::new(0);
    static DROPPED: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static TABLE: (Vec<usize>, OnDrop<fn()>) = {
            ALL.wait();
            let table = vec![MADE.fetch_add(1, SeqCst); 8];
            (table, OnDrop(|| _ = DROPPED.fetch_add(1, SeqCst)))
        };
    }
    let read_table = || {
        TABLE.with(|(table, _)| {
            let table = table.as_slice();
            ALL.wait();
            let seen = (DROPPED.load(SeqCst), table.to_vec());
            ALL.wait();
            seen
        })
    };
    let mut seen = run_on(1, move || {
        join_all((0..THREADS).map(|_| vt::spawn(read_table)))
    });
    seen.sort();
    let expected: Vec<_> = (0..THREADS).map(|index| (0, vec![index; 8])).collect();
    assert_eq!((seen, DROPPED.load(SeqCst)), (expected, THREADS));
}

#[test]
fn threads_that_park_inside_scoped_tls_see_only_their_own_references() {
    scoped_tls::scoped_thread_local!(static REQUEST: usize);
    run_on(1, || {
        let all = &Barrier::new(THREADS);
        vt::scope(|scope| {
            for index in 0..THREADS {
                scope.spawn(move || {
                    let was_set = REQUEST.is_set();
                    let seen = REQUEST.set(&index, || {
                        all.wait();
                        REQUEST.with(|request| *request)
                    });
                    all.wait();
                    assert_eq!((was_set, seen, REQUEST.is_set()), (false, index, false));
                });
            }
        });
    });
}

/// The mutex knows its holder by the address of a thread-local. Its own `lock` would block the
/// only carrier, so the threads poll it.
#[test]
fn a_reentrant_mutex_that_is_held_across_parks_lets_one_thread_in() {
    let count = run_on(1, || {
        let mutex = ReentrantMutex::new(Cell::new(0));
        let add_one = || {
            let outer = loop {
                match mutex.try_lock() {
                    Some(guard) => break guard,
                    None => vt::sleep(MOMENT),
                }
            };
            let before = outer.get();
            vt::sleep(MOMENT);
            mutex.lock().set(before + 1);
        };
        vt::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(add_one))));
        mutex.into_inner().get()
    });
    assert_eq!(count, THREADS);
}

#[test]
fn threads_that_block_on_a_reentrant_mutex_get_it_in_turn() {
    let settings = quiet(1).max_carriers(THREADS + 1);
    let count = run_with(settings, || {
        let mutex = ReentrantMutex::new(Cell::new(0));
        let add_some = || {
            for _ in 0..3 {
                let outer = mutex.lock();
                let before = outer.get();
                vt::sleep(MOMENT);
                mutex.lock().set(before + 1);
            }
        };
        vt::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(add_some))));
        mutex.into_inner().get()
    });
    assert_eq!(count, 3 * THREADS);
}

#[test]
fn a_reentrant_mutex_knows_its_holder_after_a_move() {
    run_movable(|| {
        let mutex = ReentrantMutex::new(());
        let _held = mutex.lock();
        change_carrier();
        assert!(mutex.try_lock().is_some());
    });
}
