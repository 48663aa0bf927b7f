//! Proves what each exercise claims, by grading it as a learner's would be.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, iter};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;

use crate::catalog::{Catalog, Exercise, Tier, Wrong};
use crate::compile::{self, Compiler, Rejected};
use crate::grade::{self, Status};
use crate::parallel::in_parallel;
use crate::program::{Failure, Program};
use crate::run::{Outcome, Verdict};
use crate::{book, files, ui};

enum Claim<'a> {
    Solution,
    Starter,
    Wrong(&'a Wrong),
    Tidy,
}

/// What was seen, and the failure that a learner would have been shown.
type Proof = (String, Option<Failure>);

pub(crate) fn verify(catalog: &Catalog, typed: &[String], show: bool) -> Result<bool> {
    let mut ids = Vec::new();
    for name in typed {
        ids.extend(catalog.select(name)?);
    }
    if typed.is_empty() {
        ids.extend(catalog.ids.iter().map(String::as_str));
    }
    let mut problems = 0;
    let mut exercises = Vec::new();
    for id in &ids {
        match catalog.load(id) {
            Ok(exercise) => exercises.push(exercise),
            Err(error) => {
                ui::claim(id, Err(&error));
                problems += 1;
            }
        }
    }

    let mut claims = Vec::new();
    for exercise in &exercises {
        let wrong = exercise.meta.wrong.iter().map(Claim::Wrong);
        let all = [Claim::Solution, Claim::Starter, Claim::Tidy];
        claims.extend(iter::repeat(exercise).zip(all.into_iter().chain(wrong)));
    }
    let compiler = Compiler::default();
    let held = in_parallel(&claims, |(exercise, claim)| {
        let proof = match claim {
            Claim::Solution => solution(&compiler, exercise).context("the solution"),
            Claim::Starter => starter(&compiler, exercise).context("the starter"),
            Claim::Tidy => tidy(&compiler, exercise),
            Claim::Wrong(answer) => wrong(&compiler, exercise, answer)
                .with_context(|| format!("the wrong answer that {}", answer.why)),
        };
        let _together = std::io::stdout().lock();
        ui::claim(&exercise.id, proof.as_ref().map(|(seen, _)| seen.as_str()));
        if let (true, Ok((_, Some(failure)))) = (show, &proof) {
            ui::failure(exercise, failure);
        }
        proof.is_ok()
    });
    problems += held.iter().filter(|held| !**held).count();
    ui::note(&format!("Exercises: {}. Problems: {problems}.", ids.len()));
    Ok(problems == 0)
}

fn solution(compiler: &Compiler, exercise: &Exercise) -> Result<Proof> {
    let (_folder, answer) = write_answer(&exercise.source.solution)?;
    let report = grade::grade(compiler, exercise, &answer)?;
    if let Some(failure) = &report.failure {
        bail!("{}", describe(failure));
    }
    if let Some(tier) = report.tiers.iter().find(|t| t.status != Status::Passed) {
        bail!("the {} tier was skipped: {}", tier.name, tier.note);
    }
    for name in exercise.meta.hint.iter().flat_map(|hint| &hint.tests) {
        let known = report.tests.contains(name);
        ensure!(known, "a hint is for `{name}`, but there is no such test");
    }
    Ok((format!("the solution scores all {}", report.score), None))
}

fn starter(compiler: &Compiler, exercise: &Exercise) -> Result<Proof> {
    let (_folder, answer) = write_answer(&exercise.source.starter)?;
    let report = grade::grade(compiler, exercise, &answer)?;
    let failure = report.failure.context("it fails no test")?;
    let intended = &exercise.meta.starter;
    ensure!(
        failure.class == intended.class && failure.test == intended.fails,
        "[starter] expects a {} in {}, but got: {}",
        intended.class,
        intended.fails.as_deref().unwrap_or("no test"),
        describe(&failure)
    );
    let score = report.score;
    ensure!(
        score == 0,
        "it scores {score}; a tier it passes must be worth 0"
    );
    let seen = format!("the starter scores 0: {}", ui::headline(&failure));
    Ok((seen, Some(failure)))
}

fn wrong(compiler: &Compiler, exercise: &Exercise, wrong: &Wrong) -> Result<Proof> {
    let (_folder, answer) = write_answer(&wrong.edits.apply(&exercise.source.solution)?)?;
    let program = Program::build(compiler, exercise, &answer, wrong.release)?;
    let program = program.map_err(|failure| anyhow!(describe(&failure)))?;
    let test = program.find(&wrong.fails)?;
    let tier = if wrong.release {
        Tier::Release
    } else {
        ensure!(test.tier != Tier::Release, "it needs `release = true`");
        test.tier
    };
    let graded = exercise.meta.points.contains_key(&tier);
    ensure!(
        graded,
        "`points` has no `{tier}`, so nothing would catch it"
    );

    let Outcome { verdict, output } = program.run(test)?;
    let failure = match verdict {
        Verdict::Passed => bail!("it passes `{}`", wrong.fails),
        Verdict::Skipped(reason) => bail!("`{}` was skipped: {reason}", wrong.fails),
        Verdict::Failed(class, message) => Failure {
            class,
            tier,
            test: Some(wrong.fails.clone()),
            message,
            output,
        },
    };
    if let Some(class) = wrong.class.filter(|&class| class != failure.class) {
        bail!("expected a {class}, but got: {}", describe(&failure));
    }
    let seen = format!("an answer that {}: {}", wrong.why, ui::headline(&failure));
    Ok((seen, Some(failure)))
}

/// The exercises belong to no package, so `cargo fmt` and `cargo clippy` miss them.
fn tidy(compiler: &Compiler, exercise: &Exercise) -> Result<Proof> {
    let link = &exercise.meta.book;
    book::check(link).with_context(|| format!("the link to {link}"))?;

    let sources = ["solution.rs", "given.rs", "tests.rs", "models.rs"];
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--check", "--edition=2024", "--color=never"]);
    rustfmt.args(sources.iter().filter_map(|name| exercise.file(name)));
    if let Err(Rejected(diff)) = compile::complaints(&mut rustfmt)? {
        let folder = files::shown(&exercise.folder);
        bail!("run `rustfmt --edition 2024 {folder}/*.rs`\n{diff}");
    }

    let (folder, answer) = write_answer(&exercise.source.solution)?;
    if let Err(Rejected(lints)) = compiler.lint(exercise, &answer, folder.path())? {
        bail!("clippy objects:\n{lints}");
    }
    Ok(("the book link, rustfmt and clippy".into(), None))
}

fn write_answer(source: &str) -> Result<(TempDir, PathBuf)> {
    let folder = files::scratch()?;
    let path = folder.path().join("exercise.rs");
    fs::write(&path, source)?;
    Ok((folder, path))
}

fn describe(failure: &Failure) -> String {
    format!("{}\n{}", ui::headline(failure), failure.message)
}
