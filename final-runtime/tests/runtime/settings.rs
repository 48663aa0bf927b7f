//! The builder and the environment.

use std::io::ErrorKind;

use final_runtime as vt;

use crate::harness::*;

#[test]
fn a_setting_that_makes_no_sense_is_named() {
    let builder = vt::Runtime::builder;
    for (settings, name) in [
        (builder().parallelism(0), "parallelism = 0"),
        (builder().parallelism(usize::MAX), "parallelism"),
        (builder().stack_size(100), "stack_size = 100"),
        (builder().stack_size(usize::MAX), "stack_size"),
        (builder().max_threads(0), "max_threads"),
        (builder().parallelism(4).max_carriers(3), "max_carriers = 3"),
        (
            builder().pinned_threshold(std::time::Duration::ZERO),
            "pinned_threshold",
        ),
        (builder().max_compensators(0), "max_compensators"),
    ] {
        let error = settings.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(name), "{error}");
    }
    let error = vt::Builder::new()
        .stack_size(usize::MAX)
        .spawn(|| ())
        .unwrap_err();
    assert!(error.to_string().contains("stack_size"), "{error}");
}

#[test]
fn a_bad_variable_is_named_and_can_be_overridden() {
    let env = [("VT_PARALLELISM", "many"), ("VT_STACK_SIZE", "12")];
    in_process(&env, || {
        let complaint = |settings: vt::RuntimeBuilder| settings.build().unwrap_err().to_string();
        assert!(complaint(vt::Runtime::builder()).contains("VT_PARALLELISM = \"many\""));
        assert!(complaint(carriers(1)).contains("VT_STACK_SIZE = \"12\""));
        carriers(1).stack_size(1 << 20).build().unwrap();
        let error = vt::Builder::new().spawn(|| ()).unwrap_err();
        assert!(error.to_string().contains("VT_PARALLELISM"));
    })
    .succeeded();
}

#[test]
fn a_bad_trace_level_is_named() {
    in_process(&[("VT_TRACE_PINNED", "loud")], || drop(vt::spawn(|| ())))
        .said("VT_TRACE_PINNED = \"loud\"")
        .said("`off`, `short` or `full`");
}

#[test]
fn variables_set_the_default_runtime() {
    let env = [
        ("VT_PARALLELISM", " 3\r"),
        ("VT_STACK_SIZE", "8 MiB"),
        ("VT_STACK_GUARD", ""),
    ];
    in_process(&env, || {
        assert!(format!("{:?}", vt::Handle::current().unwrap()).contains("parallelism: 3"));
        assert_eq!(vt::spawn(|| recurse(4000)).join().unwrap(), 4000);
    })
    .succeeded();
}

#[test]
fn at_max_threads_a_spawn_fails_at_once_and_a_join_makes_room() {
    run_with(carriers(2).max_threads(3), || {
        let first = vt::spawn(vt::park);
        for _ in 0..500 {
            let second = vt::spawn(vt::park);
            let error = vt::Builder::new().spawn(|| ()).unwrap_err();
            assert!(error.to_string().contains("max_threads = 3"), "{error}");
            second.thread().unpark();
            second.join().unwrap();
        }
        first.thread().unpark();
    });
}
