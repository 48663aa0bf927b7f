//! Runs the program of each allocator. `--nocapture` shows the memory that a thread takes.

#![cfg(target_os = "linux")]

use std::process::Command;

use final_runtime as vt;
use vt::diagnostics::ThreadKind;

const SYSTEM: &str = env!("CARGO_BIN_EXE_with-system");
const UNWRAPPED: &[&str] = &[
    env!("CARGO_BIN_EXE_with-mimalloc"),
    #[cfg(feature = "jemalloc")]
    env!("CARGO_BIN_EXE_with-jemalloc"),
];
const WRAPPED: &[&str] = &[
    env!("CARGO_BIN_EXE_with-wrapped-mimalloc"),
    #[cfg(feature = "jemalloc")]
    env!("CARGO_BIN_EXE_with-wrapped-jemalloc"),
];

/// What a wrapped allocator may take for each thread beyond what the system's does. It is
/// mostly the carriers' caches, divided among the threads.
const LITTLE: usize = 16 << 10;

/// Bound threads are OS threads, so each has a cache anyway, and they get another warning.
fn is_bound() -> bool {
    vt::metrics().thread_kind != ThreadKind::Ordinary
}

/// Returns its standard output and its standard error.
fn run(program: &str, arguments: &[&str]) -> (String, String) {
    let mut command = Command::new(program);
    // On a busy machine, a page fault can be enough for a warning about a held carrier.
    command.args(arguments).env("VT_TRACE_PINNED", "off");
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let status = output.status;
    assert!(status.success(), "{program}: {status}\n{stderr}");
    (stdout, stderr)
}

/// Returns the bytes that each thread adds, and what was printed to standard error.
fn park(program: &str, threads: usize) -> (usize, String) {
    let (stdout, stderr) = run(program, &["park", &threads.to_string()]);
    let bytes = stdout.trim().parse().unwrap();
    println!("{program}: {bytes} bytes for each of {threads} threads");
    (bytes, stderr)
}

#[test]
fn threads_free_each_others_blocks_with_a_wrapped_allocator() {
    for program in WRAPPED {
        assert_eq!(run(program, &["exchange"]).1, "");
    }
}

#[test]
fn threads_free_each_others_blocks_with_an_unwrapped_allocator() {
    for program in UNWRAPPED.iter().chain(&[SYSTEM]) {
        assert_eq!(run(program, &["exchange"]).1, "");
    }
}

#[test]
fn a_wrapped_allocator_adds_little_for_each_thread_and_gets_no_warning() {
    if is_bound() {
        return;
    }
    let (with_system, _) = park(SYSTEM, 2000);
    for program in WRAPPED {
        let (bytes, stderr) = park(program, 2000);
        assert!(bytes < with_system + LITTLE, "{program}: {bytes}");
        assert_eq!(stderr, "", "{program}");
    }
}

#[test]
fn an_unwrapped_allocator_gets_one_warning_at_a_thousand_threads() {
    const LINE_TO_WRITE: &str = "#[global_allocator] static ALLOCATOR: \
                                 vt::PerCarrier<YourAllocator> = vt::PerCarrier(YourAllocator);";
    if is_bound() {
        return;
    }
    for program in UNWRAPPED {
        assert_eq!(park(program, 999).1, "", "{program}");
        for threads in [1000, 2000] {
            let (_, stderr) = park(program, threads);
            assert_eq!(stderr.lines().count(), 1, "{program}:\n{stderr}");
            assert!(stderr.contains(LINE_TO_WRITE), "{program}:\n{stderr}");
        }
    }
}

#[test]
fn the_system_allocator_gets_no_warning() {
    let (_, stderr) = park(SYSTEM, 2000);
    let is_about_bound_threads = |line: &&str| is_bound() && line.contains("bound to an OS thread");
    let mut others = stderr.lines().filter(|line| !is_about_bound_threads(line));
    assert_eq!(others.next(), None);
}
