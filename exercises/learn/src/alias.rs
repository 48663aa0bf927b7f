//! The Cargo configuration that lets `cargo learn` be typed anywhere in a work folder.
//!
//! The project's alias does not serve there. Cargo does not see it from outside the checkout, and
//! inside the checkout it would look for the grader in the learner's workspace.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use crate::files::{self, GENERATED};

/// Cargo sets this to the work folder that it was started in, even if that has been moved.
const VARIABLE: &str = "LEARN_WORK";

/// The work folder that `cargo learn` was typed in, if any.
pub(crate) fn surrounding_work() -> Option<PathBuf> {
    // Cargo's path ends in `/.`, which this removes.
    env::var_os(VARIABLE).map(|path| Path::new(&path).components().collect())
}

/// Writes the configuration, unless it would replace the learner's own or apply to the checkout.
pub(crate) fn write(root: &Path, work: &Path) -> Result<()> {
    let found = fs::create_dir_all(work).and_then(|()| work.canonicalize());
    let work = found.with_context(|| format!("cannot write in {}", files::shown(work)))?;
    let folder = work.join(".cargo");
    let path = folder.join("config.toml");
    let is_ours = files::read(&path).is_ok_and(|text| text.starts_with(GENERATED));
    let is_unused = !folder.read_dir().is_ok_and(|mut all| all.next().is_some());
    if !(is_ours || is_unused) || root.canonicalize()?.starts_with(&work) {
        return Ok(());
    }

    // Cargo splits a string at each space, so a path needs a list. But it cannot put a list in
    // place of the project's string, and it joins a list to one of the same name in an outer
    // folder. So `learn` leads to a second alias, which no outer folder has.
    let inner = format!("learn-at-depth-{}", work.components().count());
    let manifest = root.join("Cargo.toml").display().to_string();
    let command = vec!["run", "--package=learn", "--manifest-path", &manifest, "--"];
    let command = toml::Value::from(command);
    let text = format!(
        "{GENERATED}[alias]\nlearn = \"{inner}\"\n{inner} = {command}\n\n\
         [env]\n{VARIABLE} = {{ value = \".\", relative = true, force = true }}\n"
    );
    files::replace(&path, &text)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// A checkout whose `learn` prints the work folder that it is given, and its arguments.
    fn checkout_in(top: &Path) -> PathBuf {
        let root = top.join("my checkout");
        let put = |name, text: &str| files::replace(&root.join(name), text).unwrap();
        let aliases = ".cargo/config.toml";
        put(aliases, &files::read(&files::root().join(aliases)).unwrap());
        put(
            "Cargo.toml",
            "[package]\nname = 'learn'\nedition = '2024'\n[workspace]",
        );
        let main = r#"fn main() {
            let work = std::env::var("LEARN_WORK").unwrap();
            print!("{work}\n{:?}", Vec::from_iter(std::env::args().skip(1)));
        }"#;
        put("src/main.rs", main);
        root
    }

    #[test]
    fn cargo_learn_finds_the_grader_and_the_work_folder_that_it_is_typed_in() {
        let scratch = files::scratch().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let root = checkout_in(&top);
        let expect_in = |work: &Path| {
            let exercise = work.join("exercise");
            files::replace(&exercise.join("Cargo.toml"), "[workspace]").unwrap();
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["learn", "show", "a b"]).current_dir(exercise);
            let output = cargo
                .env("CARGO_TARGET_DIR", root.join("target"))
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            let said = String::from_utf8(output.stdout).unwrap();
            let (folder, arguments) = said.split_once('\n').unwrap();
            assert_eq!((Path::new(folder), arguments), (work, r#"["show", "a b"]"#));
        };
        for work in ["it's mine", "it's mine/inner", "my checkout/work"] {
            write(&root, &top.join(work)).unwrap();
            expect_in(&top.join(work));
        }
        fs::rename(top.join("it's mine"), top.join("moved")).unwrap();
        expect_in(&top.join("moved"));
    }

    #[test]
    fn other_configuration_is_left_alone() {
        let top = tempfile::tempdir().unwrap();
        let root = checkout_in(top.path());
        write(&root, &root.join("..")).unwrap();
        assert!(!top.path().join(".cargo").exists());

        for name in ["config.toml", "bin/cargo"] {
            let work = tempfile::tempdir().unwrap();
            let folder = work.path().join(".cargo");
            files::replace(&folder.join(name), "mine").unwrap();
            write(&root, work.path()).unwrap();
            assert_eq!(files::read(&folder.join(name)).unwrap(), "mine");
            assert_eq!(folder.read_dir().unwrap().count(), 1);
        }
    }
}
