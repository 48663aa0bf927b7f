//! The chapter crates that answers are graded on.
//!
//! A reader types along in `chapters/`, and may leave it broken or commit that. So answers use the
//! chapters of the last commit that changed the exercises. If the folder differs from those, Git
//! writes them out under `target`. A download without Git has [`checksums`] instead: the folder is
//! copied under `target` while it still matches them.

mod checksums;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use crate::files;
use checksums::Checksums;
pub(crate) use checksums::refresh_checksums;

/// The crates besides the chapters that an answer is linked with.
const OURS: [&str; 3] = ["exercises/support", "exercises/model", "exercises/races"];

/// A Cargo workspace whose `chapters` folder the reader has not changed.
pub(crate) fn reference() -> Result<&'static Path> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(found) = FOUND.get() {
        return Ok(found);
    }
    let copies = env::current_exe()?.with_file_name("learn-chapters");
    let found = find(files::root(), &copies).context("cannot get the original chapters")?;
    Ok(FOUND.get_or_init(|| found))
}

/// What Git prints, or `None` if it fails or is not installed.
pub(crate) fn git(root: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .current_dir(root)
        .args(arguments)
        .output();
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn find(root: &Path, copies: &Path) -> Result<PathBuf> {
    let last_change = [
        "rev-list",
        "-1",
        "HEAD",
        "--",
        "exercises/catalog",
        "exercises/learn",
        "exercises/track",
    ];
    match git(root, &last_change).unwrap_or_default().trim() {
        "" => find_without_git(root, copies),
        commit => find_in_git(root, commit, copies),
    }
}

fn find_in_git(root: &Path, commit: &str, copies: &Path) -> Result<PathBuf> {
    // A new file can break a crate too, as a `build.rs` or a second file for one module does.
    let added = git(
        root,
        &["ls-files", "--others", "--exclude-standard", "chapters"],
    );
    let is_same = git(root, &["diff", "--quiet", commit, "--", "chapters"]).is_some();
    if is_same && added.is_some_and(|names| names.is_empty()) {
        return Ok(root.into());
    }
    let tree = git(root, &["rev-parse", &format!("{commit}:./chapters")]);
    let copy = copies.join(tree.context("the commit has no chapters")?.trim());
    create_once(&copy, |draft| export(root, commit, draft))?;
    into_workspace(root, copy)
}

fn find_without_git(root: &Path, copies: &Path) -> Result<PathBuf> {
    let checksums = Checksums::load(root)?;
    let (copy, changed) = (copies.join(checksums.id()), checksums.changed_files(root));
    if changed.is_empty() {
        create_once(&copy, |draft| {
            let copy_file =
                |name| files::replace(&draft.join(name), &files::read(&root.join(name))?);
            checksums.files().try_for_each(copy_file)
        })?;
        if !checksums.has_added_files(root)? {
            return Ok(root.into());
        }
    }
    ensure!(
        copy.exists(),
        "you have changed {}, and this download has no Git history to take the originals from. \
         No answer is at fault, and nothing was graded. Move your versions elsewhere, put the \
         originals back from the download, and run `cargo learn list` once. That keeps a copy, \
         and after it you can change chapters/ freely",
        changed.join(", ")
    );
    into_workspace(root, copy)
}

/// Makes the folder `copy` in one step, with what `fill` writes, unless it exists.
fn create_once(copy: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if !copy.exists() {
        let copies = copy.parent().expect("it is in a folder");
        fs::create_dir_all(copies)?;
        let draft = tempfile::tempdir_in(copies)?;
        fill(draft.path())?;
        // This fails if another `cargo learn` has just made the same copy.
        let renamed = fs::rename(draft.path(), copy);
        ensure!(copy.exists(), "cannot make {}: {renamed:?}", copy.display());
    }
    Ok(())
}

/// Adds what Cargo needs beside a copy of the chapters.
fn into_workspace(root: &Path, copy: PathBuf) -> Result<PathBuf> {
    let link = copy.join("exercises");
    let linked = symlink(root.join("exercises"), &link);
    ensure!(
        link.is_symlink(),
        "cannot make {}: {linked:?}",
        link.display()
    );
    files::replace(&copy.join("Cargo.toml"), &manifest(root)?)?;
    files::replace(
        &copy.join("Cargo.lock"),
        &files::read(&root.join("Cargo.lock"))?,
    )?;
    Ok(copy)
}

fn export(root: &Path, commit: &str, folder: &Path) -> Result<()> {
    let mut archive = Command::new("git")
        .current_dir(root)
        .args(["archive", commit, "chapters"])
        .stdout(Stdio::piped())
        .spawn()?;
    let unpacked = Command::new("tar")
        .current_dir(folder)
        .args(["-x", "-f", "-"])
        .stdin(archive.stdout.take().expect("it was piped"))
        .status()
        .context("cannot run `tar`")?;
    let exported = archive.wait()?.success() && unpacked.success();
    ensure!(exported, "`git archive` or `tar` failed");
    Ok(())
}

/// The project's manifest, with only the members that the copy has.
fn manifest(root: &Path) -> Result<String> {
    let mut project: Table = files::read(&root.join("Cargo.toml"))?.parse()?;
    let members = Vec::from_iter(OURS.into_iter().chain(["chapters/*"]));
    project["workspace"]["members"] = Value::from(members);
    // This chapter needs the library, which the copy lacks.
    let workspace = project["workspace"]
        .as_table_mut()
        .context("no workspace")?;
    workspace.insert("exclude".into(), vec!["chapters/ch13-real-thing"].into());
    // Its other profiles name packages that the copy lacks.
    if let Some(Value::Table(profiles)) = project.get_mut("profile") {
        profiles.retain(|name, _| name == "dev");
    }
    Ok(project.to_string())
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use super::*;

    /// Cargo refuses the whole workspace if it has to search for a crate's root and finds none.
    #[test]
    fn a_deleted_source_file_cannot_stop_cargo() {
        let mut checked = 0;
        for entry in fs::read_dir(files::root().join("chapters")).unwrap() {
            let path = entry.unwrap().path().join("Cargo.toml");
            let Ok(text) = files::read(&path) else {
                continue;
            };
            let manifest: Table = text.parse().unwrap();
            let lists = ["bin", "test"].map(|kind| manifest.get(kind)?.as_array());
            let mut targets = Vec::from_iter(lists.into_iter().flatten().flatten());
            targets.extend(manifest.get("lib"));
            let has_path = |target: &&Value| target.get("path").is_some();
            let is_explicit = !targets.is_empty() && targets.iter().all(has_path);
            assert!(
                is_explicit,
                "{} must give each target's `path`",
                path.display()
            );
            checked += 1;
        }
        assert!(checked > 0);
    }

    #[test]
    fn what_the_reader_types_or_commits_is_not_used() {
        let [checkout, copies] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let root = checkout.path();
        if git(root, &["--version"]).is_none() {
            assert!(env::var_os("CI").is_none(), "git is not installed");
            // Unlike `eprintln!`, this is not captured.
            let _ = writeln!(io::stderr(), "SKIPPED: git is not installed");
            return;
        }
        let write = |name, text| files::replace(&root.join(name), text).unwrap();
        let commit = || {
            git(root, &["add", "."]).unwrap();
            let author = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
            let commit = ["-c", "commit.gpgsign=false", "commit", "-m", "Change"];
            git(root, &[&author[..], &commit].concat()).unwrap();
        };
        let used = || {
            let workspace = find(root, copies.path()).unwrap();
            files::read(&workspace.join("chapters/one/lib.rs")).unwrap()
        };
        write("Cargo.toml", "[workspace]\nmembers = []\n");
        write("Cargo.lock", "");
        write("exercises/catalog/one", "first");
        write("chapters/one/lib.rs", "released");
        git(root, &["init"]).unwrap();
        commit();
        assert_eq!(find(root, copies.path()).unwrap(), root);

        write("chapters/one/build.rs", "added");
        let workspace = find(root, copies.path()).unwrap();
        assert!(!workspace.join("chapters/one/build.rs").exists());

        write("chapters/one/lib.rs", "broken");
        assert_eq!(used(), "released");
        commit();
        assert_eq!(used(), "released");

        write("exercises/catalog/one", "second");
        write("chapters/one/lib.rs", "updated");
        commit();
        write("chapters/one/lib.rs", "broken again");
        assert_eq!(used(), "updated");
    }

    #[test]
    fn without_git_only_a_copy_of_the_originals_is_used() {
        let [download, copies] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let root = download.path();
        let write = |name, text| files::replace(&root.join(name), text).unwrap();
        let find = || find_without_git(root, copies.path());
        let used = |name| files::read(&find().unwrap().join(name)).unwrap();
        let (source, manifest) = ("chapters/one/src/lib.rs", "chapters/one/Cargo.toml");
        write("Cargo.toml", "[workspace]\nmembers = []\n");
        write("Cargo.lock", "");
        write(source, "released\n");
        write(manifest, "[package]");
        assert!(!refresh_checksums(root).unwrap());
        assert!(refresh_checksums(root).unwrap());

        write(source, "broken before the first run");
        let error = find().unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("you have changed {source},")),
            "{error}"
        );

        write(source, "released\r\n");
        let added = "chapters/one/build.rs";
        write(added, "added before the first run");
        assert!(!find().unwrap().join(added).exists());
        fs::remove_file(root.join(added)).unwrap();
        assert_eq!(find().unwrap(), root);
        write(source, "broken");
        fs::remove_file(root.join(manifest)).unwrap();
        assert_eq!([used(source), used(manifest)], ["released\n", "[package]"]);

        // A new release is unpacked over the old one, whose copy is then of no use.
        write(source, "updated");
        refresh_checksums(root).unwrap();
        write(source, "broken again");
        assert!(find().is_err());
    }
}
