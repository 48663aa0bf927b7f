//! Threads are bound only where they have to be, and many bound threads get a warning.

use std::env;
use std::sync::Arc;

use final_runtime as vt;
use vt::diagnostics::ThreadKind;
use vt::sync::Semaphore;

use crate::harness::{carriers, in_process, join_all, run_on};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn platform_has_ordinary_threads() -> bool {
    // SAFETY: the call gives a C string that is never freed.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    let numbers = version.to_str().unwrap().split('.').take(2);
    let version: Vec<u32> = numbers.map(|number| number.parse().unwrap()).collect();
    let has_sanitizer = option_env!("RUSTFLAGS").is_some_and(|flags| flags.contains("sanitizer"));
    version >= vec![2, 34] && !has_sanitizer && !cfg!(target_feature = "crt-static")
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn platform_has_ordinary_threads() -> bool {
    false
}

/// The tests about carriers return early on bound threads, so only this one notices a fallback.
#[test]
fn threads_are_of_the_kind_that_the_platform_should_give() {
    let is_forced = env::var("VT_BOUND").as_deref() == Ok("1");
    let should_be_ordinary = match env::var("TEST_EXPECT_THREADS").as_deref() {
        Ok("ordinary") => true,
        Ok("bound") => false,
        Ok(other) => panic!("TEST_EXPECT_THREADS is {other:?}, and not `ordinary` or `bound`"),
        Err(_) => platform_has_ordinary_threads() && !is_forced,
    };
    let kind = run_on(1, vt::metrics).thread_kind;
    assert_eq!(kind == ThreadKind::Ordinary, should_be_ordinary, "{kind:?}");
}

#[test]
fn one_line_is_printed_when_a_thousand_bound_threads_are_alive() {
    const BEFORE: &str = "999 are alive";
    const AFTER: &str = "1000 are alive";
    let exit = in_process(&[("VT_BOUND", "1")], || {
        let runtime = carriers(1).stack_size(128 << 10).build().unwrap();
        let gate = Arc::new(Semaphore::new(0));
        let start = |_| {
            let gate = Arc::clone(&gate);
            runtime.spawn(move || drop(gate.acquire()))
        };
        let mut threads: Vec<_> = (0..999).map(start).collect();
        eprintln!("{BEFORE}");
        threads.extend((0..1).map(start));
        eprintln!("{AFTER}");
        threads.extend((0..20).map(start));
        gate.add_permits(1);
        join_all(threads);
    })
    .succeeded();
    let [BEFORE, warning, AFTER] = exit.stderr.lines().collect::<Vec<_>>()[..] else {
        panic!("there is not one line, at the thousandth:\n{}", exit.stderr);
    };
    assert!(warning.contains("1000 virtual threads") && warning.contains("bound"));
    assert!(warning.contains("VT_BOUND=1"), "it does not say why");
}
