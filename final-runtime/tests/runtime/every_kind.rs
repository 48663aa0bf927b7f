//! Runs the behaviour tests again, on migrating threads and on compact ones.
//!
//! The modules in `BEHAVIOUR` take `vt` from here, where `spawn` starts the kind of thread
//! that a variable names. The harness starts each test's first thread in the same way.

use std::process::Command;
use std::sync::LazyLock;

const KIND_VARIABLE: &str = "TEST_THREAD_KIND";

const BEHAVIOUR: &[&str] = &["parity::on_vt::"];

/// These are about what a kind gives up.
const NOT_FOR_MIGRATING: &[&str] = &[];
const NOT_FOR_COMPACT: &[&str] = &[];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Resident,
    Migrating,
    Compact,
}

pub(crate) static KIND: LazyLock<Kind> =
    LazyLock::new(|| match std::env::var(KIND_VARIABLE).as_deref() {
        Ok("Migrating") => Kind::Migrating,
        Ok("Compact") => Kind::Compact,
        _ => Kind::Resident,
    });

impl Kind {
    #[track_caller]
    pub(crate) fn spawn_from<T: Send + 'static>(
        self,
        builder: vt::Builder,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> std::io::Result<vt::JoinHandle<T>> {
        // SAFETY: the tests that get here keep the kind's rules, or are left out above.
        unsafe {
            match self {
                Self::Resident => builder.spawn(f),
                Self::Migrating => builder.spawn_migrating(f),
                Self::Compact => builder.spawn_compact(f),
            }
        }
    }

    #[track_caller]
    pub(crate) fn spawn<T: Send + 'static>(
        self,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> vt::JoinHandle<T> {
        self.spawn_from(vt::Builder::new(), f).unwrap()
    }
}

pub(crate) mod vt {
    pub(crate) use final_runtime::*;

    #[track_caller]
    pub(crate) fn spawn<T: Send + 'static>(
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        super::KIND.spawn(f)
    }
}

fn run_behaviour_tests(kind: Kind, except: &[&str]) {
    let output = Command::new(std::env::current_exe().unwrap())
        .env(KIND_VARIABLE, format!("{kind:?}"))
        .args(BEHAVIOUR)
        .args(except.iter().flat_map(|test| ["--skip", test]))
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}:\n{report}", output.status);
    for module in BEHAVIOUR {
        assert!(
            report.contains(&format!("test {module}")),
            "no test in {module}"
        );
    }
}

#[test]
fn the_behaviour_tests_pass_on_migrating_threads() {
    run_behaviour_tests(Kind::Migrating, NOT_FOR_MIGRATING);
}

#[test]
fn the_behaviour_tests_pass_on_compact_threads() {
    run_behaviour_tests(Kind::Compact, NOT_FOR_COMPACT);
}
