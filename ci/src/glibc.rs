//! Runs the tests of thread-local switching on other releases of glibc, on x86-64 Linux.
//!
//! A program needs a glibc at least as new as the one that it was linked against, so the test
//! program is linked against an old one. Each release then gets a copy whose ELF interpreter
//! and library path name that release. Under `ld.so --library-path` the tests could not start
//! themselves again, because `current_exe` would name `ld.so`.

mod fetch;

use std::env::consts::{ARCH, OS};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::platforms::{PROGRAM, host_variable, run_tests};
use fetch::{Glibc, Source};

type Release = (&'static str, Source);

/// Each kind of thread, with the releases that must give it. The program is linked against the
/// first release of each list, which must come from conda-forge to have the files for that.
const RUNS: &[(&str, &[Release])] = &[
    (
        "ordinary",
        &[
            ("2.34", Source::CondaForge),
            ("2.39", Source::CondaForge),
            ("2.41", Source::Debian("trixie")),
            ("2.43", Source::Debian("forky")),
        ],
    ),
    ("bound", &[("2.28", Source::CondaForge)]),
];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    ensure!((ARCH, OS) == ("x86_64", "linux"), "this needs x86-64 Linux");
    // One failing release does not stop the others, because the pattern points to the cause.
    let mut failed = Vec::new();
    for (threads, releases) in RUNS {
        let oldest = Glibc::fetch(sh, releases[0])?;
        // The tests build their C libraries with this linker too.
        let _linker = sh.push_env(host_variable("LINKER"), write_linker(sh, &oldest)?);
        let built = build(sh, &oldest)?;
        for &release in *releases {
            let version = release.0;
            eprintln!("\n-- glibc {version}, with {threads} threads");
            if let Err(error) = test_on(sh, release, &built, threads) {
                eprintln!("glibc {version}: {error:#}");
                failed.push(version);
            }
        }
    }
    ensure!(failed.is_empty(), "glibc {} failed", failed.join(", "));
    Ok(())
}

/// Writes a script that runs `cc` with the headers and libraries of `glibc`.
fn write_linker(sh: &Shell, glibc: &Glibc) -> Result<PathBuf> {
    // Without `-B`, Debian's gcc finds the host's start files ahead of the sysroot's.
    let script = format!(
        "#!/bin/sh\nhere=$(dirname \"$0\")\nroot=$here/{}\n\
         exec cc --sysroot=\"$root\" -B\"$root/usr/lib64\" -L\"$root/usr/lib64\" \
         -L\"$root/lib64\" \"$@\"\n",
        fetch::SYSROOT
    );
    let linker = glibc.folder.join("cc");
    sh.write_file(&linker, script)?;
    fs::set_permissions(&linker, Permissions::from_mode(0o755))?;
    Ok(linker)
}

/// Builds the test program and returns its path.
fn build(sh: &Shell, glibc: &Glibc) -> Result<PathBuf> {
    // A change of linker rebuilds everything, so each linker has a target folder.
    let target = glibc.folder.join("target");
    let build = cmd!(sh, "cargo test {PROGRAM...} --no-run --target-dir {target}");
    let messages = build
        .arg("--message-format=json-render-diagnostics")
        .read()?;
    for message in messages.lines() {
        let message: Value = serde_json::from_str(message)?;
        if message["target"]["name"] == "runtime"
            && let Some(program) = message["executable"].as_str()
        {
            return Ok(program.into());
        }
    }
    bail!("cargo named no test program")
}

fn test_on(sh: &Shell, release: Release, built: &Path, threads: &str) -> Result<()> {
    let glibc = Glibc::fetch(sh, release)?;
    let (program, loader) = (glibc.folder.join("runtime-tests"), glibc.loader());
    sh.copy_file(built, &program)?;
    // Unlike `DT_RUNPATH`, `DT_RPATH` also serves the libraries that the program loads.
    // Unlike `LD_LIBRARY_PATH`, it does not reach the host's programs that the tests start.
    let libraries = &glibc.libraries;
    cmd!(
        sh,
        "patchelf --force-rpath --set-rpath {libraries} {program}"
    )
    .quiet()
    .run()?;
    cmd!(sh, "patchelf --set-interpreter {loader} {program}")
        .quiet()
        .run()?;
    check_version(sh, &glibc, &program, release.0)?;

    // Cargo runs a package's tests in the package's folder.
    let _inside = sh.push_dir("final-runtime");
    let program = || cmd!(sh, "{program}").env_remove(host_variable("RUNNER"));
    run_tests(program, threads)
}

/// Checks that `program` loads only the libraries of `glibc`, and that they are this `version`.
fn check_version(sh: &Shell, glibc: &Glibc, program: &Path, version: &str) -> Result<()> {
    let trace = cmd!(sh, "{program}").env("LD_TRACE_LOADED_OBJECTS", "1");
    let loaded = trace.read()?;
    let folder = glibc.libraries.to_str().context("the path is not UTF-8")?;
    let is_expected = |line: &str| line.contains(folder) || line.contains("linux-vdso");
    ensure!(
        loaded.contains("libc.so.6") && loaded.lines().all(is_expected),
        "the program loads libraries from outside {folder}:\n{loaded}"
    );

    let (loader, libc) = (glibc.loader(), glibc.libraries.join("libc.so.6"));
    let banner = cmd!(sh, "{loader} {libc}").read()?;
    let banner = banner.lines().next().unwrap_or_default();
    eprintln!("{banner}");
    let is_intended = banner.ends_with(&format!("version {version}."));
    ensure!(is_intended, "{folder} holds another version");
    Ok(())
}
