//! Running out of what the OS gives.

use final_runtime as vt;
use rlimit::Resource;
use vt::process::{Command, Stdio};

use crate::harness::*;
use crate::kind::Kind;

/// To print a backtrace, std maps the whole test program, which a limit may not have room for.
const NO_BACKTRACES: (&str, &str) = ("RUST_BACKTRACE", "0");

/// Lets the process map only this much more while `f` runs.
fn with_address_space<T>(spare_kib: usize, f: impl FnOnce() -> T) -> T {
    let (soft, hard) = Resource::AS.get().unwrap();
    Resource::AS
        .set(((process_status("VmSize") + spare_kib) as u64) << 10, hard)
        .unwrap();
    let _restore = OnDrop(|| Resource::AS.set(soft, hard).unwrap());
    f()
}

#[test]
fn with_mprotect_guards_a_spawn_beyond_the_limit_fails_and_every_other_thread_runs() {
    ordinary_only!();
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
    let limit: usize = limit.trim().parse().unwrap();
    // Some distributions raise the limit to a million or more, which a test cannot fill.
    const MANY: usize = 40_000;

    in_process(&[("VT_STACK_GUARD", "mprotect")], move || {
        run_on(1, move || {
            // Threads that end at once never need many stacks, however far ahead their spawner is.
            join_all((0..MANY).map(|_| vt::spawn(|| ())));

            let sleep = || vt::sleep_cancellable(AGES).unwrap_err();
            let mut sleepers = Vec::new();
            let refusal = (0..MANY)
                .try_for_each(|_| vt::Builder::new().spawn(sleep).map(|it| sleepers.push(it)));
            assert_eq!(refusal.is_err(), limit / 2 < MANY);
            if let Err(refusal) = refusal {
                assert_eq!(refusal.kind(), std::io::ErrorKind::WouldBlock);
                assert!(refusal.to_string().contains("vm.max_map_count"));
                assert!(sleepers.len() > limit / 2 - 2500);
            }
            sleepers.iter().for_each(|thread| thread.thread().cancel());
            join_all(sleepers);
            vt::spawn(|| vt::blocking(|| ())).join().unwrap();
        });
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn a_spawn_that_finds_no_stack_fails_and_drops_its_closure() {
    ordinary_only!();
    in_process(&[], || {
        let runtime = carriers(1).max_threads(1).build().unwrap();
        with_address_space(256 << 10, || {
            let dropped = Flag::default();
            let signal = dropped.clone();
            let captured = OnDrop(move || signal.raise());
            let builder = vt::Builder::new().name("greedy".into()).stack_size(1 << 30);
            let refused = builder.spawn_on(runtime.handle(), move || drop(captured));
            assert!(refused.unwrap_err().to_string().contains("ulimit -v"));
            assert!(dropped.is_raised());
        });
        assert_eq!(runtime.run(|| vt::metrics().refused_spawns), 1);
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn a_few_stacks_serve_any_number_of_threads_in_turn() {
    ordinary_only!();
    in_process(&[], || {
        let runtime = carriers(2).stack_size(256 << 20).build().unwrap();
        with_address_space(2 << 20, || {
            join_all((0..200).map(|_| runtime.spawn(|| ())));
            runtime.run(|| join_all((0..200).map(|_| vt::spawn(|| ()))));
        });
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn a_compact_thread_that_gets_no_run_stack_is_reported_and_its_closure_dropped() {
    ordinary_only!();
    in_process(&[], || {
        vt::spawn(|| ()).join().unwrap();
        with_address_space(256 << 10, || {
            let dropped = Flag::default();
            let signal = dropped.clone();
            let captured = OnDrop(move || signal.raise());
            let builder = vt::Builder::new().name("greedy".into()).stack_size(1 << 30);
            let thread = Kind::Compact.spawn_from(builder, move || drop(captured));
            drop(thread.unwrap());
            dropped.wait();
        });
    })
    .succeeded()
    .said("virtual thread 'greedy'")
    .said("ulimit -v");
}

#[test]
#[cfg_attr(qemu, ignore = "qemu has no guard regions")]
fn threads_start_after_the_process_has_locked_its_memory() {
    ordinary_only!();
    in_process(&[], || {
        run_with(carriers(1).stack_size(64 << 10), || {
            // Locking the whole process takes a privilege. This locks only the next stacks' slots.
            let on_stack = std::hint::black_box(0u8);
            let start = (&raw const on_stack).cast::<libc::c_void>();
            // SAFETY: locking changes no contents.
            assert_eq!(unsafe { libc::mlock(start, 2 << 20) }, 0);
            join_all((0..20).map(|_| vt::spawn(|| vt::sleep(MOMENT))));
        });
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn when_the_os_refuses_pool_threads_calls_fail_or_wait_but_never_hang() {
    // Stacks this large are what the OS will refuse.
    in_process(&[("RUST_MIN_STACK", "1073741824"), NO_BACKTRACES], || {
        run_with(carriers(1).stack_size(256 << 10), || {
            let refusal = with_address_space(256 << 10, || panic_of(|| vt::blocking(|| ())));
            assert!(refusal.contains("the OS refused a thread"));

            let worker = vt::blocking(carrier);
            with_address_space(256 << 10, || {
                let job = || {
                    std::thread::sleep(MOMENT);
                    carrier()
                };
                let workers = join_all((0..10).map(|_| vt::spawn(move || vt::blocking(job))));
                assert_eq!(workers, [worker; 10]);
            });
        });
    })
    .succeeded();
}

#[test]
#[cfg(intercept)]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn an_unpark_ends_a_park_when_the_os_refuses_the_thread_of_the_futex_table() {
    ordinary_only!();
    in_process(&[("RUST_MIN_STACK", "1073741824"), NO_BACKTRACES], || {
        run_with(carriers(1).stack_size(256 << 10), || {
            with_address_space(256 << 10, || {
                let (has_begun, is_unparked) = (Flag::default(), Flag::default());
                vt::scope(|scope| {
                    let parker = scope.spawn(|| {
                        // A thread parks in std once std has a handle to it.
                        drop(std::thread::current());
                        has_begun.raise();
                        while !is_unparked.is_raised() {
                            vt::park();
                        }
                    });
                    wait_until(|| has_begun.is_raised());
                    vt::sleep(MOMENT);
                    is_unparked.raise();
                    parker.thread().unpark();
                });
            });
        });
    })
    .succeeded();
}

#[test]
fn a_runtime_that_cannot_get_descriptors_is_an_error_and_leaves_nothing() {
    ordinary_only!();
    in_process(&[], || {
        let threads = process_status("Threads");
        Resource::NOFILE.set(32, 32).unwrap();
        let mut files = Vec::from_iter(std::iter::from_fn(|| std::fs::File::open("/").ok()));
        // This leaves room for only a part of a poller.
        files.pop();
        assert_eq!(
            carriers(2).build().unwrap_err().raw_os_error(),
            Some(libc::EMFILE)
        );
        std::fs::File::open("/").unwrap();
        drop(files);
        wait_until(|| process_status("Threads") == threads);
        assert_eq!(carriers(2).build().unwrap().run(|| 1), 1);
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
fn a_scope_whose_thread_gets_no_stack_names_the_limit() {
    ordinary_only!();
    in_process(&[NO_BACKTRACES], || {
        run_with(carriers(1).stack_size(1 << 30), || {
            let plain = || vt::scope(|scope| drop(scope.spawn(|| ())));
            let tasks = || _ = vt::TaskScope::new().all(|tasks| tasks.spawn(|| Ok::<_, ()>(())));
            for scope in [plain, tasks] {
                let refusal = with_address_space(256 << 10, || panic_of(scope));
                assert!(refusal.contains("ulimit -v"));
            }
        });
    })
    .succeeded();
}

#[test]
fn a_childs_output_is_collected_when_there_are_no_descriptors_left() {
    in_process(&[], || {
        run_on(1, || {
            let start = |script: &str| {
                let mut shell = Command::new("sh");
                shell.stdout(Stdio::piped()).stderr(Stdio::piped());
                shell.args(["-c", script]).spawn().unwrap()
            };
            let chatty = start("head -c 200000 /dev/zero >&2; echo done");
            let silent = start("exec sleep 1000");
            Resource::NOFILE.set(3, 3).unwrap();

            let output = chatty.wait_with_output().unwrap();
            assert!(output.stdout == b"done\n" && output.stderr == [0; 200_000]);
            let late = vt::timeout(MOMENT, || silent.wait_with_output());
            assert!(vt::is_cancelled(&late.unwrap_err()));
        });
    })
    .succeeded();
}

#[test]
fn a_runtime_whose_carriers_are_refused_a_signal_stack_is_not_built() {
    ordinary_only!();
    in_process(&[], || {
        if !refuse(libc::SYS_sigaltstack) {
            return;
        }
        let error = carriers(2).build().map(drop).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::PermissionDenied);
        assert!(error.to_string().contains("stack for signals"), "{error}");
    })
    .succeeded();
}
