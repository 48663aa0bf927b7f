//! A catalog and a work folder of a test's own, under an awkward path.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const ID: &str = "ch01-average";
pub(crate) const ANSWER: &str = "work/ch01-average/exercise.rs";
pub(crate) const META: &str = "catalog/ch01-average/exercise.toml";
pub(crate) const SOLUTION: &str = "catalog/ch01-average/solution.rs";
pub(crate) const RIGHT: &str = "a.midpoint(b)";

pub(crate) struct Course(TempDir);

/// An exit status, and both output streams.
pub(crate) struct Said(pub(crate) Option<i32>, pub(crate) String);

impl Course {
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("it's my 练习 ").unwrap();
        let course = Self(folder);
        for block in include_str!("../../../AUTHORING.md").split("<!-- ").skip(1) {
            let (name, rest) = block.split_once(" -->\n```").unwrap();
            let code = rest.split_once('\n').unwrap().1;
            course.write(
                &format!("catalog/{name}"),
                code.split_once("```").unwrap().0,
            );
        }
        course
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replacen(from, to, 1));
    }

    /// Gives the first exercise these `[limits]`.
    pub(crate) fn limit(&self, limits: &str) {
        self.edit(
            META,
            "order =",
            &format!("limits = {{ {limits} }}\norder ="),
        );
    }

    /// Saves an answer to the first exercise, with this as its function's body.
    pub(crate) fn answer(&self, body: &str) -> &Self {
        self.write(
            ANSWER,
            format!("pub fn average(a: u32, b: u32) -> u32 {{\n{body}\n}}\n"),
        );
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_learn"));
        command.args(arguments).env_remove("CLICOLOR_FORCE");
        command.arg("--catalog").arg(self.path("catalog"));
        command.arg("--work").arg(self.path("work"));
        command
    }

    pub(crate) fn learn(&self, arguments: &[&str]) -> Said {
        self.command(arguments).output().unwrap().into()
    }

    pub(crate) fn check(&self) -> Said {
        self.learn(&["check", ID])
    }

    pub(crate) fn grades(&self) -> Value {
        let output = self.command(&["grade", "--json"]).output().unwrap();
        assert!(output.status.success(), "{}", Said::from(output).1);
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

impl From<Output> for Said {
    fn from(output: Output) -> Self {
        let text = String::from_utf8([output.stdout, output.stderr].concat());
        Self(output.status.code(), text.unwrap())
    }
}

impl Said {
    #[track_caller]
    pub(crate) fn expect(self, status: i32, texts: &[&str]) -> String {
        let Self(actual, said) = self;
        assert_eq!(actual, Some(status), "{said}");
        for text in texts {
            assert!(said.contains(text), "no `{text}` in:\n{said}");
        }
        said
    }
}
