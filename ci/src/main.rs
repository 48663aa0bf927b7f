//! `cargo ci` runs every check of the project; `cargo ci STEP...` runs some.

mod steps;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use xshell::Shell;

use steps::{STEPS, Step};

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
        .then(|| steps::start_release_build(&shell))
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

/// The steps with these names, or every step if there are no names.
fn choose(names: &[String]) -> Result<Vec<&'static Step>> {
    if names.is_empty() {
        return Ok(STEPS.iter().collect());
    }
    let find = |name: &String| {
        let step = STEPS.iter().find(|step| step.name == name);
        step.with_context(|| format!("there is no step `{name}`\n\n{}", usage()))
    };
    names.iter().map(find).collect()
}

fn usage() -> String {
    let mut text = String::from("Usage: cargo ci [STEP]...\n\nWith no step, all of them run:");
    for step in STEPS {
        text += &format!("\n  {:<10} {}", step.name, step.about);
    }
    text
}
