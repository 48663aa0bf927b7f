//! Downloads releases of glibc and unpacks them under the target folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::Release;
use crate::workspace::target_folder;

/// conda-forge's sysroot is at this path in a release's folder.
pub(super) const SYSROOT: &str = "root/x86_64-conda-linux-gnu/sysroot";

#[derive(Clone, Copy)]
pub(super) enum Source {
    CondaForge,
    /// The value is the suite's code name. A suite's glibc can change until it is released.
    Debian(&'static str),
}

pub(super) struct Glibc {
    /// This folder holds the release and whatever is built for it.
    pub(super) folder: PathBuf,
    /// This folder holds the loader, libc and `libgcc_s`.
    pub(super) libraries: PathBuf,
}

impl Glibc {
    /// Downloads the release unless an earlier run has done so.
    pub(super) fn fetch(sh: &Shell, (version, source): Release) -> Result<Self> {
        let folder = target_folder(sh)?.join("glibc").join(version);
        let libraries = match source {
            Source::CondaForge => folder.join(SYSROOT).join("lib64"),
            Source::Debian(_) => folder.join("root/usr/lib/x86_64-linux-gnu"),
        };
        // The marker is written last, so that an interrupted download starts again.
        let marker = folder.join("complete");
        if !marker.exists() {
            sh.remove_path(&folder)?;
            let root = sh.create_dir(&folder)?.join("root");
            match source {
                Source::CondaForge => from_conda_forge(sh, version, &root, &libraries)?,
                Source::Debian(suite) => from_debian(sh, version, suite, &root)?,
            }
            sh.write_file(marker, "")?;
        }
        Ok(Self { folder, libraries })
    }

    pub(super) fn loader(&self) -> PathBuf {
        self.libraries.join("ld-linux-x86-64.so.2")
    }
}

fn from_conda_forge(sh: &Shell, version: &str, root: &Path, libraries: &Path) -> Result<()> {
    let create = cmd!(sh, "micromamba create --quiet --yes --prefix {root}");
    let create = create.args(["--override-channels", "--channel=conda-forge"]);
    // The host's `libgcc_s` needs the host's glibc, and conda-forge's works with an old one.
    let packages = [&format!("sysroot_linux-64={version}"), "libgcc"];
    create.args(packages).run()?;
    Ok(sh.copy_file(root.join("lib/libgcc_s.so.1"), libraries)?)
}

/// Uses a sources list and package lists of its own, so the machine's stay as they are.
fn from_debian(sh: &Shell, version: &str, suite: &str, root: &Path) -> Result<()> {
    let scratch = sh.create_temp_dir()?;
    let scratch = scratch.path();
    let _inside = sh.push_dir(scratch);
    let options =
        "arch=amd64 target=Packages signed-by=/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = format!("deb [{options}] {} {suite} main\n", debian_mirror(sh)?);
    sh.write_file("sources.list", source)?;
    sh.create_dir("lists/partial")?;
    let folder = scratch.display();
    let settings = [
        format!("-oDir::Etc::SourceList={folder}/sources.list"),
        format!("-oDir::State::Lists={folder}/lists"),
        format!("-oDir::Cache={folder}"),
        "-oDir::Etc::SourceParts=/dev/null".into(),
        "-oDir::State::Status=/dev/null".into(),
    ];
    let apt_get = || cmd!(sh, "apt-get -qq").args(&settings);
    apt_get().args(["update", "--error-on=any"]).run()?;
    apt_get().args(["download", "libc6", "libgcc-s1"]).run()?;

    let mut has_version = false;
    for package in sh.read_dir(".")? {
        let name = package.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".deb") {
            has_version |= name.starts_with(&format!("libc6_{version}-"));
            cmd!(sh, "dpkg-deb --extract {package} {root}").run()?;
        }
    }
    ensure!(has_version, "Debian {suite} no longer has glibc {version}");
    Ok(())
}

/// Returns the address from which this machine gets Debian's main archive.
fn debian_mirror(sh: &Shell) -> Result<String> {
    let list = cmd!(
        sh,
        "apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'"
    );
    let mirrors = list.read()?;
    let mirror = mirrors.lines().next().map(str::to_owned);
    mirror.context("apt knows no Debian mirror; run `apt-get update` on a Debian machine")
}
