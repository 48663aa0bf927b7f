//! What `std::thread` makes of a virtual thread.

use std::cell::Cell;
use std::thread;

use final_runtime as vt;

use crate::harness::*;

/// Calls its function when its thread's thread-locals are destroyed.
fn at_exit(destructor: fn()) {
    type Destructor = OnDrop<fn()>;
    thread_local!(static LAST: Cell<Option<Destructor>> = const { Cell::new(None) });
    LAST.set(Some(OnDrop(destructor)));
}

#[test]
fn a_scope_ends_while_a_destructor_waits_for_its_owners_lock() {
    static TOTAL: vt::sync::Mutex<u32> = vt::sync::Mutex::new(0);
    run_with(carriers(2).max_threads(2), || {
        let held = TOTAL.lock().unwrap();
        // Each round needs the place under `max_threads` that the one before had.
        for _ in 0..20 {
            vt::scope(|scope| drop(scope.spawn(|| at_exit(|| *TOTAL.lock().unwrap() += 1))));
        }
        drop(held);
        wait_until(|| *TOTAL.lock().unwrap() == 20 && vt::metrics().live_threads == 1);
        let only_other = vt::spawn(vt::park);
        assert!(vt::Builder::new().spawn(|| ()).is_err());
        only_other.thread().unpark();
    });
}

#[test]
fn a_thread_that_outlives_its_scope_frees_a_long_chain_of_tokens() {
    static GATE: vt::sync::Mutex<()> = vt::sync::Mutex::new(());
    fn nest(token: &vt::CancelToken, depth: u32) {
        if depth > 0 {
            return token.run(|| nest(token, depth - 1));
        }
        let child = || {
            at_exit(|| drop(GATE.lock()));
            vt::checkpoint().unwrap();
        };
        vt::scope(|scope| drop(scope.spawn(child)));
    }
    let test = || {
        let gate = GATE.lock();
        let builder = vt::Builder::new().stack_size(256 << 20);
        let owner = builder.spawn(|| nest(&vt::CancelToken::new(), 50_000));
        owner.unwrap().join().unwrap();
        drop(gate);
        wait_until(|| vt::metrics().live_threads == 1);
    };
    in_process(&[], move || run_on(1, test)).succeeded();
}

#[test]
fn an_os_thread_has_one_permit_and_other_waits_leave_it_alone() {
    with_deadline(|| {
        thread::current().unpark();
        vt::sleep(MOMENT);
        vt::spawn(|| vt::sleep(MOMENT)).join().unwrap();
        vt::park();
        vt::current().unpark();
        thread::park();
    });
}

#[cfg(intercept)]
mod intercepted {
    use super::*;

    fn named<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> vt::JoinHandle<T> {
        vt::Builder::new().name("worker".into()).spawn(f).unwrap()
    }

    #[test]
    fn std_knows_the_name() {
        everywhere(|| {
            let name = || thread::current().name().map(String::from);
            let names = named(move || (vt::yield_now(), name(), vt::spawn(name).join().unwrap()));
            assert_eq!(names.join().unwrap(), ((), Some("worker".into()), None));
        });
    }

    #[test]
    fn the_message_of_a_panic_has_the_name() {
        let exit = in_process(&[], || drop(named::<()>(|| panic!("oops")).join())).succeeded();
        let is_stds = |line: &str| line.starts_with("thread 'worker' ");
        assert!(exit.stderr.lines().any(is_stds), "{}", exit.stderr);
    }

    #[test]
    fn the_harness_captures_what_a_named_thread_prints() {
        const MARK: &str = "printed by the worker";
        if std::env::var_os("PRINT_THE_MARK").is_some() {
            return named(|| println!("{MARK}")).join().unwrap();
        }
        let shows_mark = |options: &[&str]| {
            let mut test = built_program(&std::env::current_exe().unwrap());
            test.args(["--exact", thread::current().name().unwrap()]);
            test.env("PRINT_THE_MARK", "1")
                .env_remove("RUST_TEST_NOCAPTURE");
            String::from_utf8_lossy(&test.args(options).output().unwrap().stdout).contains(MARK)
        };
        assert!(!shows_mark(&[]) && shows_mark(&["--show-output"]));
    }

    #[test]
    fn a_handles_unpark_ends_the_park_of_std_whether_it_comes_first_or_last() {
        everywhere(|| {
            for is_first in [true, false] {
                let parker = vt::spawn(move || {
                    vt::sleep(MOMENT * u32::from(is_first));
                    thread::park();
                    let began = std::time::Instant::now();
                    thread::park_timeout(MOMENT);
                    began.elapsed() >= MOMENT
                });
                vt::sleep(MOMENT * u32::from(!is_first));
                parker.thread().unpark();
                assert!(parker.join().unwrap(), "one unpark has ended two parks");
            }
        });
    }

    #[test]
    fn either_unpark_ends_the_park_of_a_thread_that_std_has_a_handle_to() {
        run_on(1, || {
            let (handles, received) = vt::sync::mpsc::channel();
            let parker = vt::spawn(move || {
                for _ in 0..2 {
                    handles.send(thread::current()).unwrap();
                    vt::park();
                }
            });
            let wait_for_park = || wait_until(|| vt::metrics().parked_on.contains_key("park"));
            let std_handle = received.recv().unwrap();
            wait_for_park();
            std_handle.unpark();
            received.recv().unwrap();
            wait_for_park();
            parker.thread().unpark();
            parker.join().unwrap();
        });
    }

    #[test]
    fn either_unpark_ends_either_park_of_a_pinned_thread() {
        let parks: [fn(); 2] = [thread::park, vt::park];
        for (park, by_std) in parks.into_iter().flat_map(|it| [(it, true), (it, false)]) {
            with_deadline(move || {
                let (runtime, (handles, received)) =
                    (quiet(1).build().unwrap(), vt::sync::mpsc::channel());
                let parker = runtime.spawn(move || {
                    handles.send(thread::current()).unwrap();
                    vt::pin(park);
                });
                let std_handle = received.recv().unwrap();
                thread::sleep(MOMENT);
                assert!(!parker.is_finished());
                match by_std {
                    true => std_handle.unpark(),
                    false => parker.thread().unpark(),
                }
                parker.join().unwrap();
            });
        }
    }

    /// A reader behind two writers waits with the same value as std's `park`.
    #[test]
    fn a_wait_for_a_lock_of_stds_leaves_the_permit_for_every_kind_of_park() {
        ordinary_only!();
        let parks: [fn(); 3] = [
            vt::park,
            || vt::park_cancellable().unwrap(),
            || vt::pin(vt::park),
        ];
        for park in parks {
            run_on(1, move || {
                let lock = std::sync::RwLock::new(());
                let waiters = || vt::metrics().parked_on.values().sum::<usize>();
                vt::scope(|scope| {
                    let _first = lock.write();
                    scope.spawn(|| drop(lock.write()));
                    wait_until(|| waiters() == 1);
                    scope.spawn(|| {
                        vt::current().unpark();
                        drop(lock.read());
                        park();
                    });
                    wait_until(|| waiters() == 2);
                });
            });
        }
    }
}
