//! Tests that need a program which is not installed.

use std::io::Write;
use std::{env, thread};

/// Says that the calling test is skipped. With `CI` set, that is a failure.
pub(crate) fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "{reason}");
    let test = thread::current().name().unwrap_or("a test").to_owned();
    // The test harness would swallow an `eprintln!`.
    let notice = format!("SKIPPED {test}: {reason}\n");
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// Whether the calling test must be skipped, because one of these is not installed.
pub(crate) fn lacks(programs: &[&str]) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = |name| env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let missing = programs.iter().find(|&name| !is_installed(name));
    missing
        .inspect(|name| skip(&format!("{name} is not installed")))
        .is_some()
}
