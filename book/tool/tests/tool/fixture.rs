//! A workspace with a small, correct book that uses the real theme.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

const FILES: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[package]\nname = \"sample\"\nedition = \"2024\"\n[workspace]\n",
    ),
    ("src/lib.rs", "mod part;\n"),
    (
        "src/part.rs",
        "// ANCHOR: answer\nconst ANSWER: u8 = 42;\n// ANCHOR_END: answer\n",
    ),
    ("hello", "hello\n"),
    (
        "cost.csv",
        "Prose comes first.\ndepth,ns\n1,10\n10,100\n100,1000\n",
    ),
    ("trace.jsonl", include_str!("trace.jsonl")),
    ("book/book.toml", include_str!("../../../book.toml")),
    ("book/src/SUMMARY.md", "- [One](one.md)\n- [Two](two.md)\n"),
    ("book/src/one.md", include_str!("page.md")),
    ("book/src/two.md", "# Two\n\n## Details\n"),
    ("book/outputs/one/hello.txt", "$ cat hello"),
    ("book/outputs/one/cost.measured.txt", "$ cat cost.csv"),
    ("book/outputs/one/trace.measured.txt", "$ cat trace.jsonl"),
    (
        "book/figures/one/boxes.fig",
        "title \"Boxes\"\nbox a 10,10 80x30 \"a\"\nbox b 200,10 80x30 \"b\"\narrow a b\n",
    ),
    (
        "book/figures/one/cost.fig",
        "title \"Cost\"\nlines one/cost.measured.txt\nx depth log\ny \"ns\" log\nseries ns\n",
    ),
    (
        "book/figures/one/trace.fig",
        "title \"A read\"\ntimeline one/trace.measured.txt\nsay reader park \"Watch this.\"\n",
    ),
];

pub(crate) struct Fixture {
    folder: TempDir,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let fixture = Self {
            folder: TempDir::with_prefix("a book ").unwrap(),
        };
        for (name, text) in FILES {
            fixture.write(name, text);
        }
        let theme = Path::new(env!("CARGO_MANIFEST_DIR")).join("../theme");
        for file in fs::read_dir(theme).unwrap().map(Result::unwrap) {
            let name = format!("book/theme/{}", file.file_name().display());
            fixture.write(&name, &fs::read_to_string(file.path()).unwrap());
        }
        fixture.passes("record");
        fixture
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} does not contain {old:?}");
        self.write(name, &text.replacen(old, new, 1));
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_book"));
        command.args(args.split(' ')).args(["--book", "book"]);
        command
            .current_dir(&self.folder)
            .env_remove("CARGO_TARGET_DIR");
        command
    }

    #[track_caller]
    pub(crate) fn passes(&self, args: &str) {
        let output = self.command(args).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    #[track_caller]
    pub(crate) fn fails(&self, args: &str, expected: &str) {
        let output = self.command(args).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{said}");
        assert!(said.contains(expected), "expected {expected:?} in:\n{said}");
    }

    pub(crate) fn serve(&self) -> Server {
        Server::start(self.command("serve --port 0"), "http://127.0.0.1:")
    }
}

/// A process that listens on loopback, and is killed when dropped.
pub(crate) struct Server {
    process: Child,
    pub(crate) port: u16,
}

impl Server {
    /// Starts `command` and waits for it to print `marker` and then its port.
    pub(crate) fn start(mut command: Command, marker: &str) -> Self {
        let process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Self { process, port: 0 };
        let mut lines = BufReader::new(server.process.stdout.as_mut().unwrap()).lines();
        let rest = lines.find_map(|line| Some(line.unwrap().split_once(marker)?.1.to_owned()));
        let rest = rest.expect("the server exited without printing its port");
        server.port = rest.split(['/', '.']).next().unwrap().parse().unwrap();
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
