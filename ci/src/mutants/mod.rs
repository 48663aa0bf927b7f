//! `cargo ci mutants`: plants faults in the library's protocols, and fails unless a loom
//! model catches each.
//!
//! A build for each fault would take minutes. So all of them go into one scratch copy, as
//! further bodies of the functions that they are in, and a variable chooses at run time
//! which one is live. With none chosen, the copy is the library, and the models must pass.

mod catalogue;
mod plant;
mod scratch;
mod trial;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use xshell::Shell;

use trial::{Models, Verdict};

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let mutants = catalogue::load(sh)?;
    let models = scratch::build(sh, &mutants)?;

    let named: BTreeSet<&str> = mutants.iter().map(|mutant| &*mutant.model).collect();
    expect_of_all(&named, |model| match models.run(model, None)? {
        Verdict::Passed => Ok(()),
        verdict => anyhow::bail!("with no fault planted, {model} {verdict}"),
    })?;
    eprintln!("with no fault planted, all {} models pass", named.len());

    expect_of_all(&mutants, |mutant| catch(&models, mutant))?;
    eprintln!("all {} mutants were caught", mutants.len());
    Ok(())
}

/// Only a model that fails has caught anything: one that hangs may just be slow.
fn catch(models: &Models, mutant: &catalogue::Mutant) -> Result<()> {
    let verdict = models.run(&mutant.model, Some(mutant.number))?;
    let report = format!("{mutant}\n    {} {verdict}", mutant.model);
    ensure!(
        matches!(verdict, Verdict::Failed(_)),
        "NOT CAUGHT: {report}"
    );
    eprintln!("{report}");
    Ok(())
}

/// Checks the items on every core, and reports all that fail.
fn expect_of_all<I>(items: I, check: impl Fn(I::Item) -> Result<()> + Sync) -> Result<()>
where
    I: IntoIterator<IntoIter: Send>,
{
    let (items, failures) = (Mutex::new(items.into_iter()), Mutex::new(Vec::new()));
    let next = || items.lock().expect("taking one does not panic").next();
    let work = || {
        let outcomes = std::iter::from_fn(next).map(&check);
        let mut mine: Vec<_> = outcomes.filter_map(Result::err).collect();
        failures.lock().expect("nor does this").append(&mut mine);
    };
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(work))));

    let failures = failures.into_inner()?;
    let lines: Vec<_> = failures.iter().map(|it| format!("{it:#}")).collect();
    ensure!(lines.is_empty(), "{}", lines.join("\n"));
    Ok(())
}
