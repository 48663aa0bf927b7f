//! Finds each contestant's toolchain, and builds with it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use race_rules::HOME;

use crate::contestant::Contestant::{self, Go, Jdk};

const JDK_RELEASE: &str = "25";

/// A built contestant.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) options: Vec<String>,
}

impl Contestant {
    /// The version of its toolchain, or why that is missing.
    pub(crate) fn toolchain(self) -> Result<String> {
        match self {
            Go => first_line(Command::new("go").arg("version")),
            Jdk => jdk_version("javac").and_then(|_| jdk_version("java")),
            _ => first_line(Command::new("rustc").arg("--version")),
        }
    }

    /// Builds it into `release/` in the folder `target`.
    pub(crate) fn build(self, target: &Path) -> Result<Program> {
        let name = format!("race-{}", self.name());
        let built = target.join("release").join(&name);
        let mut build = Command::new(match self {
            Go => "go".into(),
            Jdk => jdk_tool("javac"),
            _ => PathBuf::from(env!("CARGO")),
        });
        match self {
            Go => build
                .args(["-C", "go", "build", "-buildvcs=false", "-o"])
                .arg(&built),
            Jdk => build.args(["jdk/Race.java", "-d"]).arg(&built),
            // One package at a time, so that no contestant turns on another's features.
            _ => build
                .args(["build", "--quiet", "--release", "-p", &name, "--target-dir"])
                .arg(target),
        };
        ensure!(
            build.current_dir(HOME).status()?.success(),
            "cannot build {name}"
        );
        if self != Jdk {
            return Ok(Program {
                path: built,
                options: Vec::new(),
            });
        }
        let classes = built
            .to_str()
            .context("the target folder's name is not UTF-8")?;
        let options = [
            "--enable-native-access=ALL-UNNAMED",
            "-XX:+UseParallelGC",
            "-cp",
            classes,
            "Race",
        ];
        Ok(Program {
            path: jdk_tool("java"),
            options: options.map(String::from).into(),
        })
    }
}

fn jdk_tool(name: &str) -> PathBuf {
    match std::env::var_os("JAVA_HOME") {
        Some(home) => Path::new(&home).join("bin").join(name),
        None => name.into(),
    }
}

fn jdk_version(tool: &str) -> Result<String> {
    let line = first_line(Command::new(jdk_tool(tool)).arg("--version"))?;
    let release = line.split([' ', '.', '-']).nth(1);
    ensure!(
        release == Some(JDK_RELEASE),
        "needs JDK {JDK_RELEASE}, found `{line}`"
    );
    Ok(line)
}

fn first_line(command: &mut Command) -> Result<String> {
    let output = command.output();
    let output =
        output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?
        .lines()
        .next()
        .unwrap_or_default()
        .into())
}
