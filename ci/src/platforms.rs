//! Runs the tests of thread-local switching where glibc or the processor differs from the
//! host's. The library falls back to bound threads when its self-test fails, so the tests are
//! told which kind of thread to expect.

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell};

use crate::{glibc, targets, valgrind};

/// These arguments make `cargo test` choose the test program.
pub(crate) const PROGRAM: [&str; 3] = ["--locked", "--package=final-runtime", "--test=runtime"];

const FILTERS: [&str; 2] = ["thread_locals::", "c_library::"];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    glibc::run(sh)?;
    valgrind::run(sh)?;
    let under_qemu = || targets::arm_library_test(sh).args(PROGRAM).arg("--");
    run_tests(under_qemu, "ordinary")
}

/// Runs the tests with the command that `program` makes, which must accept libtest's arguments.
pub(crate) fn run_tests<'a>(program: impl Fn() -> Cmd<'a>, threads: &str) -> Result<()> {
    // libtest passes when a filter matches nothing, as it would after a module is renamed.
    let list = program().args(FILTERS).arg("--list").read()?;
    for filter in FILTERS {
        ensure!(list.contains(filter), "no test matches `{filter}`");
    }
    let tests = program().args(FILTERS).env("TEST_EXPECT_THREADS", threads);
    Ok(tests.run()?)
}

/// Returns the name of the variable that holds cargo's `setting` for a Linux host.
pub(crate) fn host_variable(setting: &str) -> String {
    let processor = std::env::consts::ARCH.to_uppercase();
    format!("CARGO_TARGET_{processor}_UNKNOWN_LINUX_GNU_{setting}")
}
