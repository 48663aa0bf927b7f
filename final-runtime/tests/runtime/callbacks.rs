//! A user's code that the runtime calls at a delicate moment, or that outlives its thread.

use std::cell::RefCell;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake};

use corosensei::{Coroutine, Yielder};
use final_runtime as vt;

use crate::harness::*;

#[test]
fn a_carrier_is_replaced_while_the_waker_of_a_join_blocks() {
    struct Blocks(Flag, Flag);
    impl Wake for Blocks {
        fn wake(self: Arc<Self>) {
            self.0.raise();
            self.1.hold_carrier();
        }
    }

    with_deadline(|| {
        let runtime = vt::Runtime::builder().parallelism(1).build().unwrap();
        let [end, is_waking, release] = [(); 3].map(|()| Flag::default());
        let waker = Arc::new(Blocks(is_waking.clone(), release.clone())).into();
        let until = end.clone();
        let join = pin!(runtime.spawn(move || until.wait()).into_future());
        assert!(join.poll(&mut Context::from_waker(&waker)).is_pending());
        end.raise();
        is_waking.wait();
        runtime.run(|| release.raise());
    });
}

#[test]
fn a_coroutine_that_a_carrier_keeps_may_outlive_the_thread_that_started_it() {
    ordinary_only!();
    thread_local!(static KEPT: RefCell<Option<Coroutine<(), (), ()>>> = const { RefCell::new(None) });

    let runtime = carriers(1).build().unwrap();
    let on_carrier = |f: fn()| runtime.run(|| vt::on_carrier(f));
    on_carrier(|| {
        let mut coroutine =
            Coroutine::new(|yielder: &Yielder<_, _>, ()| vt::shield(|| yielder.suspend(())));
        coroutine.resume(());
        KEPT.set(Some(coroutine));
    });
    on_carrier(|| {
        // These take whatever memory the first thread has given back.
        let filled = Vec::from_iter((0..160).map(|size| vec![1u8; size / 4 * 8]));
        KEPT.take().unwrap().resume(());
        assert!(filled.iter().flatten().all(|&byte| byte == 1));
    });
}

#[test]
fn exit_destroys_each_thread_local_on_the_thread_that_made_it() {
    struct Owned(&'static str, std::thread::ThreadId);
    impl Drop for Owned {
        fn drop(&mut self) {
            assert_eq!(self.1, std::thread::current().id());
            eprintln!("dropped {}", self.0);
        }
    }
    vt::local!(static LOCAL: RefCell<Vec<Owned>> = RefCell::default());
    fn keep(name: &'static str) {
        LOCAL.with_borrow_mut(|kept| kept.push(Owned(name, std::thread::current().id())));
    }

    in_process(&[], || {
        run_on(1, || {
            vt::on_carrier(|| keep("the carrier's"));
            keep("the thread's");
            std::process::exit(0)
        })
    })
    .succeeded()
    .said("dropped the carrier's")
    .said("dropped the thread's");
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn a_scoped_closure_that_the_os_refuses_a_thread_is_dropped_by_its_spawner() {
    use rlimit::Resource;

    in_process(&[("VT_BOUND", "1")], || {
        let (runtime, done) = (carriers(1).build().unwrap(), Flag::default());
        let (handle, until) = (runtime.handle().clone(), done.clone());
        let dumper = std::thread::spawn(move || {
            while !until.is_raised() {
                handle.dump();
            }
        });
        runtime.run(|| {
            let limit = (process_status("VmSize") as u64) * 1024 + (512 << 20);
            Resource::AS.set(limit, limit).unwrap();
            for _ in 0..2000 {
                let dropped_by = std::sync::Mutex::new(None);
                vt::scope(|scope| {
                    let note = OnDrop(|| *dropped_by.lock().unwrap() = Some(carrier()));
                    let huge = vt::Builder::new().stack_size(1 << 30);
                    huge.spawn_scoped(scope, || drop(note)).unwrap_err();
                });
                assert_eq!(*dropped_by.lock().unwrap(), Some(carrier()));
            }
        });
        done.raise();
        dumper.join().unwrap();
    })
    .succeeded();
}
