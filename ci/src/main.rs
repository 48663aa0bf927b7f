//! `cargo ci` runs the project's checks; `cargo ci STEP...` runs the steps named.

mod abort;
mod clippy;
mod crates;
mod gdb;
mod glibc;
mod gvisor;
mod layers;
mod mutants;
mod package;
mod platforms;
mod release;
mod sanitizer;
mod steps;
mod stress;
mod targets;
mod valgrind;
mod workspace;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use xshell::Shell;

use steps::{ON_REQUEST, STEPS, Step};

fn main() -> Result<()> {
    let names: Vec<String> = std::env::args().skip(1).collect();
    if names.iter().any(|name| name == "--help" || name == "-h") {
        println!("{}", usage());
        return Ok(());
    }

    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let steps = choose(&names)?;
    let head_start = names
        .is_empty()
        .then(|| release::start_build(&shell))
        .transpose()?;
    let outcome = run(&steps, &shell);
    if let Some(mut build) = head_start {
        build.kill()?;
        build.wait()?;
    }
    outcome
}

fn run(steps: &[&Step], shell: &Shell) -> Result<()> {
    for step in steps {
        eprintln!("\n== {}: {}", step.name, step.about);
        let started = Instant::now();
        (step.run)(shell).with_context(|| format!("`cargo ci {}` failed", step.name))?;
        eprintln!("== {} passed in {:.0?}", step.name, started.elapsed());
    }
    Ok(())
}

/// The steps with these names, or the usual ones if there are no names.
fn choose(names: &[String]) -> Result<Vec<&'static Step>> {
    if names.is_empty() {
        return Ok(STEPS.iter().collect());
    }
    let find = |name: &String| {
        let mut known = STEPS.iter().chain(ON_REQUEST);
        let step = known.find(|step| step.name == name);
        step.with_context(|| format!("there is no step `{name}`\n\n{}", usage()))
    };
    names.iter().map(find).collect()
}

fn usage() -> String {
    let list = |steps: &[Step]| -> String {
        let line = |step: &Step| format!("\n  {:<12} {}", step.name, step.about);
        steps.iter().map(line).collect()
    };
    format!(
        "Usage: cargo ci [STEP]...\n\nWith no step, these run:{}\n\nThese run only when named:{}",
        list(STEPS),
        list(ON_REQUEST)
    )
}
