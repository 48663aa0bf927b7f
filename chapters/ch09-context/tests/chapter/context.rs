//! Thread-locals, scoped values and scopes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use chapter_support::{must_finish, must_finish_or};

use crate::vt::state::State;
use crate::vt::{Cancelled, ScopedValue, ThreadLocal, task_scope};
use crate::{run, vt};

fn wait_for_cancellation() -> Result<(), Cancelled> {
    vt::try_sleep(Duration::MAX)
}

#[test]
fn each_thread_has_its_own_local_even_across_a_yield() {
    static NUMBER: ThreadLocal<u32> = ThreadLocal::new(|| 100);
    let add = |n| {
        NUMBER.with(|number| {
            *number += n;
            vt::yield_now();
        });
        NUMBER.with(|number| *number)
    };
    let numbers = run(move || {
        [1, 2, 3].map(|n| vt::spawn(move || add(n))).map(|t| t.join().unwrap())
    });
    assert_eq!(numbers, [101, 102, 103]);
}

#[test]
fn a_local_is_dropped_before_join_returns() {
    /// The handle makes a cycle, from the thread to its local and back.
    struct Slow(Arc<AtomicBool>, Option<vt::Thread>);
    impl Drop for Slow {
        fn drop(&mut self) {
            vt::yield_now(); // A joiner that has been woken too soon runs now.
            self.1 = None;
            self.0.store(true, SeqCst);
        }
    }
    static HELD: ThreadLocal<Option<Slow>> = ThreadLocal::new(|| None);
    let root = || {
        let dropped = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&dropped);
        let hold = || HELD.with(|held| *held = Some(Slow(flag, Some(vt::current()))));
        vt::spawn(hold).join().unwrap();
        dropped.load(SeqCst)
    };
    let advice = "a thread must drop its attachments before it sends its result";
    assert!(must_finish(move || vt::run(root)), "{advice}");
}

#[test]
#[should_panic(expected = "already in use")]
fn a_local_cannot_be_borrowed_twice() {
    static LOCAL: ThreadLocal<u8> = ThreadLocal::new(|| 0);
    LOCAL.with(|_| LOCAL.with(|_| ()));
}

#[test]
fn bindings_nest_survive_panics_and_reach_only_subtasks() {
    static A: ScopedValue<u8> = ScopedValue::new("same");
    static B: ScopedValue<u8> = ScopedValue::new("same");
    let both = || (A.get().map(|a| *a), B.get().map(|b| *b));
    run(move || {
        A.bind(1, || {
            assert_eq!(B.bind(2, || A.bind(3, both)), (Some(3), Some(2)));
            catch_unwind(|| A.bind(4, || panic!("boom"))).unwrap_err();
            let inherited = task_scope(|scope| scope.fork("child", || Ok(both())).join());
            assert_eq!(inherited, Ok((Some(1), None)));
            assert_eq!(vt::spawn(both).join().unwrap(), (None, None));
        });
        assert_eq!(both(), (None, None));
    });
}

#[test]
fn a_scope_waits_for_subtasks_that_borrow_and_fork() {
    run(|| {
        let mut numbers = [0; 10];
        let result = task_scope(|scope| {
            for number in &mut numbers {
                let late =
                    move || vt::try_sleep(Duration::from_millis(2)).map(|()| *number = 7);
                scope.fork("child", move || Ok(scope.fork("grandchild", late)));
            }
            Ok("done")
        });
        assert_eq!((result, numbers), (Ok("done"), [7; 10]));
    });
}

#[test]
fn subtasks_may_borrow_when_the_error_type_has_a_lifetime() {
    run(|| {
        let mut number = 0;
        let result =
            task_scope::<(), Box<dyn std::error::Error + Send + Sync>>(|scope| {
                let child = scope.fork("child", || {
                    number = 7;
                    Ok(())
                });
                Ok(child.join()?)
            });
        assert_eq!((result.is_ok(), number), (true, 7));
    });
}

#[test]
fn the_first_error_wins_and_cancels_nested_and_later_subtasks() {
    run(|| {
        let nested =
            || task_scope(|inner| inner.fork("deep", wait_for_cancellation).join());
        let result = task_scope(|scope| {
            scope.fork("early", || nested().map_err(|_| "cancelled"));
            let failing = scope.fork::<()>("failing", || {
                vt::sleep(Duration::from_millis(5));
                Err("the cause")
            });
            assert_eq!(failing.join(), Err(Cancelled));
            scope.fork("late", || nested().map_err(|_| "cancelled"));
            Ok(())
        });
        assert_eq!(result, Err("the cause"));
        assert_eq!(vt::checkpoint(), Ok(()));
    });
}

/// Ends a scope's body with `end` while a subtask runs, and gives the scope's outcome.
fn end_early(end: fn() -> Result<(), u8>) -> std::thread::Result<Result<(), u8>> {
    run(move || {
        let [started, ended, left] = [(); 3].map(|()| Arc::new(AtomicBool::new(false)));
        let (owner, flags) = (vt::current(), [&started, &ended, &left].map(Arc::clone));
        // It borrows nothing, in case the scope does not wait for it.
        let slow = move || {
            let [started, ended, left] = flags;
            started.store(true, SeqCst);
            while owner.state() != State::Parked && !left.load(SeqCst) {
                vt::yield_now();
            }
            ended.store(true, SeqCst);
            Ok(())
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            task_scope(|scope| {
                scope.fork("slow", slow);
                while !started.load(SeqCst) {
                    vt::yield_now();
                }
                end()
            })
        }));
        let had_ended = ended.load(SeqCst);
        left.store(true, SeqCst);
        assert!(had_ended, "`task_scope` must join every subtask, however its body ends");
        outcome
    })
}

#[test]
fn an_error_of_the_body_waits_for_the_subtasks() {
    assert_eq!(end_early(|| Err(7)).unwrap(), Err(7));
}

#[test]
fn a_panic_of_the_body_waits_for_the_subtasks() {
    assert_eq!(end_early(|| panic!("boom")).unwrap_err().downcast_ref(), Some(&"boom"));
}

#[test]
fn a_subtask_of_a_cancelled_scope_does_not_begin_to_sleep() {
    let body = || {
        task_scope(|scope| {
            _ = scope.fork::<()>("failing", || Err(Cancelled)).join();
            scope.fork("late", wait_for_cancellation).join()
        })
    };
    let advice = "`try_sleep` must look at the flag before it first parks";
    assert_eq!(must_finish_or(advice, move || vt::run(body)), Err(Cancelled));
}

#[test]
fn a_subtasks_error_is_returned_though_the_body_succeeds() {
    let result = run(|| {
        task_scope(|scope| {
            scope.fork::<()>("failing", || Err("failed"));
            Ok(())
        })
    });
    let advice = "`task_scope` must return the first error even if its body succeeded";
    assert_eq!(result, Err("failed"), "{advice}");
}

#[test]
fn the_destructor_of_a_later_error_may_park() {
    struct Slow<'a>(&'a AtomicUsize);
    impl Drop for Slow<'_> {
        fn drop(&mut self) {
            vt::yield_now(); // The next subtask fails meanwhile.
            vt::sleep(Duration::from_millis(1));
            self.0.fetch_add(1, SeqCst);
        }
    }

    let count_drops = || {
        let drops = AtomicUsize::new(0);
        drop(task_scope(|scope| {
            for _ in 0..3 {
                scope.fork::<()>("failing", || Err(Slow(&drops)));
            }
            Ok(())
        }));
        drops.into_inner()
    };
    let advice = "`keep_if_first` must unlock the mutex before it drops a later error";
    // On one carrier, a subtask that blocks on that mutex stops its holder too.
    assert_eq!(must_finish_or(advice, move || vt::run(count_drops)), 3);
}

#[test]
fn a_panic_on_either_side_cancels_waits_and_is_passed_on() {
    for in_subtask in [false, true] {
        run(move || {
            let ended = AtomicUsize::new(0);
            let scope = || {
                task_scope(|scope| {
                    scope.fork("sibling", || {
                        wait_for_cancellation()
                            .inspect_err(|_| _ = ended.fetch_add(1, SeqCst))
                    });
                    let fail = || -> Result<(), Cancelled> { panic!("boom") };
                    if in_subtask { scope.fork("failing", fail).join() } else { fail() }
                })
            };
            let payload = catch_unwind(AssertUnwindSafe(scope)).unwrap_err();
            assert_eq!((payload.downcast_ref(), ended.load(SeqCst)), (Some(&"boom"), 1));
        });
    }
}
