//! Published crates on virtual threads, against real servers.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::{CRATES, target_folder};

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let _target = sh.push_env("CARGO_TARGET_DIR", target_folder(sh)?.join("crates"));
    let clippy = cmd!(sh, "cargo clippy --locked {CRATES} --all-targets");
    clippy.args(["--", "-D", "warnings"]).run()?;
    let with_databases = "final-runtime/programs/services/with-databases";
    let with_databases = sh.current_dir().join(with_databases);
    Ok(cmd!(sh, "{with_databases} cargo test --locked {CRATES}").run()?)
}
