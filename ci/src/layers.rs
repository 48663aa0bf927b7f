//! Checks that each of the library's modules uses only itself and the modules before it.
//!
//! A module is `src/NAME.rs` or `src/NAME/`, and likewise under `src/rt`. Its unit tests are
//! part of it. `lib.rs` and `rt/mod.rs` are facades: they only declare and re-export, and a
//! path through one counts as a use of the module that the item comes from.

mod scan;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use scan::{Export, Scan, Segments};

/// The modules, lowest first. The order within a row counts too.
#[rustfmt::skip]
const LAYERS: &[&[&str]] = &[
    &["util", "sys", "time"],
    &["rt::stack", "rt::tls"],
    &["rt::continuation"],
    &["rt::task"],
    &["rt::poller", "rt::timers", "rt::compensator"],
    &["rt::scheduler"],
    &["rt::park"],
    &["rt::io", "rt::watchdog"],
    &["runtime", "thread"],
    &["sync", "net", "io", "fs", "process", "os", "intercept"],
    &["task_scope", "future", "tokio", "diagnostics", "shutdown", "test"],
];

const SOURCE: &str = "final-runtime/src";

pub(crate) fn check(sh: &Shell) -> Result<()> {
    let _inside = sh.push_dir(SOURCE);
    let mut files = Vec::new();
    for path in rust_files(sh, &sh.current_dir())? {
        let name = path.strip_prefix(sh.current_dir())?.to_string_lossy();
        files.push(File::new(&name, &sh.read_file(&path)?)?);
    }
    let errors = errors(&LAYERS.concat(), &files);
    for error in &errors {
        eprintln!("{error}");
    }
    ensure!(errors.is_empty(), "the order is the table in {}", file!());
    Ok(())
}

fn rust_files(sh: &Shell, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in sh.read_dir(folder)? {
        if path.is_dir() {
            files.extend(rust_files(sh, &path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(files)
}

struct File {
    /// The file's path from the workspace's root.
    name: String,
    /// The module that the file belongs to, as the table spells it. A facade has none.
    module: Option<String>,
    scan: Scan,
}

impl File {
    /// `name` is the path under `src`, which also gives the file's place in the module tree.
    fn new(name: &str, text: &str) -> Result<Self> {
        let stem = name.trim_end_matches(".rs").trim_end_matches("/mod");
        let scope: Segments = match stem {
            "lib" => Vec::new(),
            _ => stem.split('/').map(str::to_owned).collect(),
        };
        let in_rt = scope.first().is_some_and(|first| first == "rt");
        let module = scope.get(..if in_rt { 2 } else { 1 });
        let name = format!("{SOURCE}/{name}");
        Ok(Self {
            module: module.map(|module| module.join("::")),
            scan: scan::file(text, &scope).with_context(|| format!("cannot read {name}"))?,
            name,
        })
    }
}

/// Returns one message for each way in which `files` break `order`.
fn errors(order: &[&str], files: &[File]) -> Vec<String> {
    let library = Library::new(files);
    let mut errors = Vec::new();
    for module in order {
        if !library.modules.contains(module) {
            errors.push(format!("the table has `{module}`, but {SOURCE} does not"));
        }
    }
    for module in &library.modules {
        if !order.contains(module) {
            errors.push(format!("{SOURCE} has `{module}`, but the table does not"));
        }
    }
    for file in files {
        let mut found = hidden_uses(order, file);
        if let Some(user) = &file.module {
            found.extend(upward_uses(order, &library, user, &file.scan));
        }
        for (line, message) in found {
            errors.push(format!("{}:{line}: {message}", file.name));
        }
    }
    errors
}

/// Finds the declarations that would let a module use another with no `crate::` or `super::`.
fn hidden_uses(order: &[&str], file: &File) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    for &line in &file.scan.extern_crate_self {
        found.push((
            line,
            "`extern crate self` hides which modules are used".into(),
        ));
    }
    // Every module may use the lowest one, so its macros may be in scope everywhere.
    for (line, module) in &file.scan.macro_use {
        if file.module.is_none() && order.first() != Some(&module.as_str()) {
            let message = format!("`#[macro_use]` hides which modules use `{module}`");
            found.push((*line, message));
        }
    }
    found
}

fn upward_uses(order: &[&str], library: &Library, user: &str, scan: &Scan) -> Vec<(usize, String)> {
    let rank = |module| order.iter().position(|&listed| listed == module);
    let mut found = Vec::new();
    for (line, path) in &scan.paths {
        let shown = [&["crate".to_owned()], &path[..]].concat().join("::");
        let Some(origins) = library.origins(path, MAX_RE_EXPORTS) else {
            let message = format!("`{user}` uses `{shown}`, which leads to no single module");
            found.push((*line, message + "; write the path of the item's own module"));
            continue;
        };
        for used in origins {
            // A module that the table lacks has been reported already.
            if rank(user).is_some() && rank(used) > rank(user) {
                let message = format!("`{user}` may not use `{used}`, which comes after it");
                found.push((*line, format!("{message} (`{shown}`)")));
            }
        }
    }
    found
}

/// Following re-exports stops at this depth, so that a cycle of them ends.
const MAX_RE_EXPORTS: usize = 8;

/// The names by which a path from the crate's root can reach a module.
struct Library<'a> {
    modules: BTreeSet<&'a str>,
    /// The facades' `use` items, and every `#[macro_export]` macro.
    exports: Vec<&'a Export>,
}

impl<'a> Library<'a> {
    fn new(files: &'a [File]) -> Self {
        let facades = files.iter().filter(|file| file.module.is_none());
        let imports = facades.flat_map(|file| &file.scan.imports);
        let macros = files.iter().flat_map(|file| &file.scan.exported_macros);
        let modules = files.iter().filter_map(|file| file.module.as_deref());
        Self {
            modules: modules.collect(),
            exports: imports.chain(macros).collect(),
        }
    }

    /// Returns the modules that `path` comes from, or `None` if that cannot be told. The set
    /// is empty for another crate's item. It can hold several, because a module, a function
    /// and a macro may share a name.
    fn origins(&self, path: &[String], depth: usize) -> Option<BTreeSet<&'a str>> {
        let mut origins = None;
        for length in 1..=path.len() {
            if let Some(&module) = self.modules.get(path[..length].join("::").as_str()) {
                origins = Some(BTreeSet::from([module]));
                if length < path.len() {
                    return origins;
                }
            }
        }
        for export in &self.exports {
            if let Some(rest) = path.strip_prefix(&export.name[..]) {
                let origins = origins.get_or_insert_default();
                if !self.is_foreign(export) {
                    let target = [&export.target, rest].concat();
                    origins.extend(self.origins(&target, depth.checked_sub(1)?)?);
                }
            }
        }
        origins
    }

    /// A `use` path starts with another crate's name unless its own module has that name.
    fn is_foreign(&self, export: &Export) -> bool {
        let Some(first) = &export.first_name else {
            return false;
        };
        let is_module = |module: &&str| module.split("::").take(first.len()).eq(first);
        let is_export =
            |other: &&Export| other.name.starts_with(first) && other.name != export.name;
        !self.modules.iter().any(is_module) && !self.exports.iter().any(is_export)
    }
}
