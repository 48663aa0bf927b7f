//! Published crates on virtual threads, against real servers. They run as a user's program would:
//! in a project outside the checkout that depends on the packaged library, in debug and under fat
//! LTO.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::package::unpacked;
use crate::workspace::{CRATES, target_folder};

const FOLDER: &str = "final-runtime/checks/crates";
const LIBRARY_IN_CHECKOUT: &str = r#"path = "../..""#;

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let target = target_folder(sh)?.join("crates");
    let _target = sh.push_env("CARGO_TARGET_DIR", &target);
    let clippy = cmd!(sh, "cargo clippy --locked {CRATES} --all-targets");
    clippy.args(["--", "-D", "warnings"]).run()?;

    let scratch = target.join("library");
    sh.remove_path(&scratch)?;
    let outside = sh.create_temp_dir()?;
    let project = outside.path().join("crates");
    copy_project(sh, &project, &unpacked(sh, &scratch)?)?;

    let with_databases = "final-runtime/programs/services/with-databases";
    let with_databases = sh.current_dir().join(with_databases);
    for profile in ["--profile=dev", "--profile=release"] {
        let _inside = sh.push_dir(&project);
        cmd!(sh, "{with_databases} cargo test --locked {profile}").run()?;
    }
    if env::var_os("REWRITE_TABLE").is_some() {
        sh.copy_file(project.join("table.md"), FOLDER)?;
    }
    Ok(())
}

fn copy_project(sh: &Shell, project: &Path, library: &str) -> Result<()> {
    sh.create_dir(project)?;
    let _inside = sh.push_dir(FOLDER);
    // The C++ source is a link, so `-L` copies its target.
    cmd!(sh, "cp -RL Cargo.lock table.md tests {project}").run()?;
    let manifest = sh.read_file("Cargo.toml")?;
    ensure!(
        manifest.contains(LIBRARY_IN_CHECKOUT),
        "{FOLDER}/Cargo.toml does not name the library with {LIBRARY_IN_CHECKOUT}"
    );
    let manifest = manifest.replace(LIBRARY_IN_CHECKOUT, &format!("path = {library:?}"));
    Ok(sh.write_file(project.join("Cargo.toml"), manifest)?)
}
