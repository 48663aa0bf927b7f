//! What Linux says about this process.

use std::fs;
use std::path::{Path, PathBuf};

/// A number from the process's `status`, such as `VmRSS` in KiB.
pub(crate) fn process_status(field: &str) -> usize {
    status_of(Path::new("/proc/self"), field)
}

/// The same for the process or OS thread with that folder.
pub(crate) fn status_of(task: &Path, field: &str) -> usize {
    let status = fs::read_to_string(task.join("status")).unwrap();
    let mut lines = status.lines();
    let value = lines.find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    let number = value.unwrap().split_whitespace().next();
    number.unwrap().parse().unwrap()
}

/// The folders of the OS threads whose names begin with `prefix`.
pub(crate) fn os_threads_named(prefix: &str) -> Vec<PathBuf> {
    let has_prefix = |task: &PathBuf| {
        fs::read_to_string(task.join("comm")).is_ok_and(|name| name.starts_with(prefix))
    };
    let tasks = fs::read_dir("/proc/self/task").unwrap().flatten();
    tasks.map(|task| task.path()).filter(has_prefix).collect()
}

pub(crate) fn open_descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}
