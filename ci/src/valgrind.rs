//! Runs the tests of thread-local switching under valgrind's memcheck. Its emulated processor
//! lacks FSGSBASE, so this also tests the switch through `arch_prctl`.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::platforms::{PROGRAM, host_variable, run_tests};

const RUNNER: &[&str] = &[
    "valgrind",
    "--quiet",
    // Valgrind takes a smaller move of the stack pointer for a call or a return, and marks the
    // memory in between as new or dead. The default of 2 MB spans neighbouring stacks.
    "--max-stackframe=65536",
    // Valgrind runs one thread at a time, and by default one that spins can starve the others.
    "--fair-sched=yes",
    // One test has over a thousand bound threads, and the default has room for 500.
    "--max-threads=1200",
    // Tests capture their children's stderr and expect some to crash, so neither stderr nor an
    // exit status would show every error. Each process writes a log instead.
    "--log-file=%q{VALGRIND_LOGS}/%p.log",
    "--error-markers=memcheck-error",
];

/// The library measures its switch by reading a whole stack, which it has filled. Memcheck takes
/// the part below the stack pointer for dead.
const SUPPRESSIONS: &str = "{
    measuring-the-switch
    Memcheck:Addr1
    ...
    fun:*continuation*switch*bytes_written*
}
";

/// Thawing copies frames to addresses that another thread's returns have marked as dead, so
/// memcheck reports every use of them.
const LEFT_OUT: &str = "thread_locals::compact::";

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let (logs, settings) = (sh.create_temp_dir()?, sh.create_temp_dir()?);
    let suppressions = settings.path().join("suppressions");
    sh.write_file(&suppressions, SUPPRESSIONS)?;
    let runner = format!(
        "{} --suppressions={}",
        RUNNER.join(" "),
        suppressions.display()
    );
    let program = || {
        cmd!(sh, "cargo test {PROGRAM...} -- --skip {LEFT_OUT}")
            .env(host_variable("RUNNER"), &runner)
            .env("VALGRIND_LOGS", logs.path())
    };
    let outcome = run_tests(program, "ordinary");

    let (logs, mut errors) = (sh.read_dir(logs.path())?, 0);
    for log in &logs {
        let text = sh.read_file(log)?;
        eprint!("{text}");
        errors += text.matches("memcheck-error").count();
    }
    ensure!(errors == 0, "valgrind reported {errors} error(s)");
    outcome?;
    ensure!(!logs.is_empty(), "the tests did not run under valgrind");
    Ok(())
}
