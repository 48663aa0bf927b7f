//! The mutants, as `final-runtime/checks/loom/mutants/*.toml` lists them.

use std::fmt;

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};
use xshell::Shell;

pub(super) struct Mutant {
    /// What selects it at run time.
    pub(super) number: usize,
    /// A path under `final-runtime/src`.
    pub(super) file: String,
    /// A sentence on what goes wrong.
    pub(super) breaks: String,
    pub(super) replace: String,
    pub(super) with: String,
    /// The model that must catch it.
    pub(super) model: String,
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>3} {}: {}", self.number, self.file, self.breaks)
    }
}

pub(super) fn load(sh: &Shell) -> Result<Vec<Mutant>> {
    let mut mutants = Vec::new();
    for path in sh.read_dir("final-runtime/checks/loom/mutants")? {
        parse(&sh.read_file(&path)?, &mut mutants)
            .with_context(|| format!("in {}", path.display()))?;
    }
    check_coverage(
        &sh.read_file("final-runtime/checks/loom/src/lib.rs")?,
        &mutants,
    )?;
    Ok(mutants)
}

fn parse(text: &str, mutants: &mut Vec<Mutant>) -> Result<()> {
    for (file, entries) in text.parse::<Table>()? {
        let entries = entries.as_array();
        for entry in entries.with_context(|| format!("expected [[\"{file}\"]]"))? {
            let field = |key| {
                let value = entry.get(key).and_then(Value::as_str).map(str::to_owned);
                value.with_context(|| format!("a mutant of {file} has no string `{key}`"))
            };
            mutants.push(Mutant {
                number: mutants.len() + 1,
                file: file.clone(),
                breaks: field("breaks")?,
                replace: field("replace")?,
                with: field("with")?,
                model: field("model")?,
            });
        }
    }
    Ok(())
}

/// Each of the library's files that the models' crate root includes must have a mutant.
fn check_coverage(crate_root: &str, mutants: &[Mutant]) -> Result<()> {
    let paths = crate_root.split("#[path = \"../../../src/").skip(1);
    for file in paths.filter_map(|rest| rest.split('"').next()) {
        let has_one = mutants.iter().any(|mutant| mutant.file == file);
        ensure!(has_one, "{file} has models, but no mutant");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str = "[['a.rs']]\nbreaks = 'b'\nreplace = 'r'\nwith = ''\nmodel = 'm'";

    #[test]
    fn a_missing_field_is_named() {
        let error = parse(&ONE.replace("with", "whith"), &mut Vec::new()).unwrap_err();
        assert_eq!(error.to_string(), "a mutant of a.rs has no string `with`");
    }

    #[test]
    fn every_modelled_file_needs_a_mutant() {
        let mut mutants = Vec::new();
        parse(ONE, &mut mutants).unwrap();
        let check = |files: &[&str]| {
            let include = |file| format!("#[path = \"../../../src/{file}\"]\nmod it;\n");
            let root: String = files.iter().map(include).collect();
            check_coverage(&root, &mutants).map_err(|error| error.to_string())
        };
        assert_eq!(check(&["a.rs"]), Ok(()));
        assert_eq!(
            check(&["a.rs", "b.rs"]).unwrap_err(),
            "b.rs has models, but no mutant"
        );
    }
}
