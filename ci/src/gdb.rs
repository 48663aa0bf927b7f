//! gdb's `vt threads` lists the parked threads with their stacks.
//!
//! The script reads the library's private fields by name. That needs full debug information, which
//! is a build of its own, so this step runs on request.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::target_folder;

const SOURCE: &str = "final-runtime/checks/debuggee/src/main.rs";

pub(crate) fn check(sh: &Shell) -> Result<()> {
    if Command::new("gdb").arg("--version").output().is_err() {
        ensure!(env::var_os("CI").is_none(), "gdb is not installed");
        eprintln!("SKIPPED `vt threads`: gdb is not installed");
        return Ok(());
    }
    let target = target_folder(sh)?.join("gdb");
    let build = cmd!(
        sh,
        "cargo build --locked --package=debuggee --target-dir={target}"
    );
    build.arg("--config=profile.dev.debug=true").run()?;

    let commands = [
        "source final-runtime/gdb/vt.py",
        "break debuggee::inspect_here",
        "run",
        "vt threads",
    ];
    // gdb starts the program itself, so it needs no permission to attach.
    let gdb = cmd!(sh, "gdb --batch --nx {target}/debug/debuggee");
    let gdb = gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    let output = gdb.env_remove("VT_BOUND").ignore_status().output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    eprint!("{stdout}{}", String::from_utf8_lossy(&output.stderr));

    let list = stdout.split_once("parked virtual threads: ");
    let (_, list) = list.context("gdb listed no threads")?;
    let mut found = Vec::from_iter(list.trim_end().split("\n\n"));
    let mut expected = expected(&sh.read_file(SOURCE)?)?;
    // The runtimes are found in no fixed order.
    found.sort_unstable();
    expected.sort_unstable();
    ensure!(found == expected, "expected:\n{}", expected.join("\n\n"));
    Ok(())
}

/// The count, and each group of threads with its stack.
fn expected(source: &str) -> Result<[String; 4]> {
    let frame = |function: &str, mark: &str| {
        let index = source.lines().position(|line| line.ends_with(mark));
        let index = index.with_context(|| format!("no line of {SOURCE} ends with {mark}"))?;
        anyhow::Ok(format!(
            "    debuggee::{function} at {SOURCE}:{}",
            index + 1
        ))
    };
    Ok([
        "5".into(),
        format!(
            "#1 'client-0', #2 'client-1', #3 'client-2'\n{}\n{}",
            frame("serve", "[accept]")?,
            frame("main::{closure#0}", "[serve]")?
        ),
        "#4\n    (compact)".into(),
        format!("#5\n{}", frame("nap", "[sleep]")?),
    ])
}
