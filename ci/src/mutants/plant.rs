//! Writes mutants into a source file. A function that has some becomes:
//!
//! ```text
//! fn unlock(&self) {
//!     match crate::planted() {
//!         7 => { its body, with mutant 7 }
//!         8 => { its body, with mutant 8 }
//!         _ => { its body }
//!     }
//! }
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail};

use super::catalogue::Mutant;

/// The environment variable that holds the number of the live mutant.
pub(super) const SWITCH: &str = "MUTANT";

/// A mutant may name an ordering that its file does not.
const IMPORTS: &str = "use crate::util::shim::Ordering::*;";

/// What the crate root needs, for the planted functions to call.
pub(super) fn switch() -> String {
    format!(
        "fn planted() -> usize {{
            static NUMBER: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
            *NUMBER.get_or_init(|| std::env::var({SWITCH:?}).map_or(0, |it| it.parse().unwrap()))
        }}"
    )
}

pub(super) fn plant<'a>(source: &str, mutants: impl Iterator<Item = &'a Mutant>) -> Result<String> {
    let mut arms = BTreeMap::<(usize, usize), String>::new();
    for mutant in mutants {
        let (site, body) = locate(source, &mutant.replace)
            .with_context(|| format!("this mutant does not apply:\n{mutant}"))?;
        let (before, after) = (&source[body.start..site.start], &source[site.end..body.end]);
        let arm = format!("{} => {{{before}{}{after}}}\n", mutant.number, mutant.with);
        *arms.entry((body.start, body.end)).or_default() += &arm;
    }

    let (mut planted, mut copied) = (String::new(), 0);
    for ((start, end), arms) in arms {
        let before = source.get(copied..start);
        planted += before.context("a function and one inside it both have mutants")?;
        let body = &source[start..end];
        planted += &format!("{IMPORTS} match crate::planted() {{\n{arms}_ => {{{body}}}\n}}");
        copied = end;
    }
    Ok(planted + &source[copied..])
}

/// The one place where `code` is, and the body of the function round it.
fn locate(source: &str, code: &str) -> Result<(Range<usize>, Range<usize>)> {
    let site = match &occurrences(source, code)[..] {
        [site] => site.clone(),
        sites => bail!("`{code}` occurs {} times, and must occur once", sites.len()),
    };
    let headers = source[..site.start].rmatch_indices("fn ");
    let body = headers
        .filter_map(|(header, _)| body_of_function(source, header))
        .find(|body| body.start <= site.start && site.end <= body.end);
    let body = body.with_context(|| format!("`{code}` is not within one function"))?;
    Ok((site, body))
}

/// White space matches any other, so that a mutant need not follow the file's line breaks.
fn occurrences(source: &str, code: &str) -> Vec<Range<usize>> {
    let Some(first_word) = code.split_whitespace().next() else {
        return Vec::new();
    };
    let matching = |(start, _)| {
        let mut words = code.split_whitespace();
        let rest = words.try_fold(&source[start..], |rest: &str, word| {
            rest.trim_start().strip_prefix(word)
        })?;
        Some(start..source.len() - rest.len())
    };
    source
        .match_indices(first_word)
        .filter_map(matching)
        .collect()
}

/// rustfmt closes a body at the indentation of its `fn`, which saves parsing it.
fn body_of_function(source: &str, header: usize) -> Option<Range<usize>> {
    let line = source[..header].rsplit('\n').next()?;
    let indentation = line.strip_suffix(line.trim_start())?;
    let start = header + source[header..].find("{\n")? + 1;
    let end = start + source[start..].find(&format!("\n{indentation}}}"))? + 1;
    (!line.contains("//")).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "\
const LIMIT: u8 = 4;
impl Lock {
    fn lock(&self) {
        if self.is_free() {
            self.take(Acquire);
        }
    }

    fn unlock(&self) {
        self.free();
        self.wake();
    }
}
";

    fn plant_all(changes: &[(&str, &str)]) -> Result<String, String> {
        let mutant = |(&(replace, with), number): (&(&str, &str), usize)| Mutant {
            number,
            file: "lock.rs".into(),
            breaks: "It breaks.".into(),
            replace: replace.into(),
            with: with.into(),
            model: "model".into(),
        };
        let mutants: Vec<_> = changes.iter().zip(1..).map(mutant).collect();
        let planted = plant(SOURCE, mutants.iter()).map_err(|error| format!("{error:#}"))?;
        let planted = planted.replace(&format!("{IMPORTS} "), "");
        Ok(planted.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_mutant_is_a_body_of_its_own_beside_the_real_one() {
        let swap = ("self.free(); self.wake();", "self.wake(); self.free();");
        let planted = plant_all(&[("self.wake();", ""), ("Acquire", "Relaxed"), swap]);
        let expected = "const LIMIT: u8 = 4; impl Lock { \
            fn lock(&self) {match crate::planted() { \
                2 => { if self.is_free() { self.take(Relaxed); } } \
                _ => { if self.is_free() { self.take(Acquire); } } } } \
            fn unlock(&self) {match crate::planted() { \
                1 => { self.free(); } \
                3 => { self.wake(); self.free(); } \
                _ => { self.free(); self.wake(); } } } }";
        assert_eq!(planted.unwrap(), expected);
    }

    #[test]
    fn a_mutant_that_does_not_apply_exactly_once_in_one_function_is_refused() {
        for (code, reason) in [
            ("Release", "occurs 0 times"),
            ("", "occurs 0 times"),
            ("free()", "occurs 2 times"),
            ("= 4", "not within one function"),
            ("} } fn unlock", "not within one function"),
        ] {
            let error = plant_all(&[(code, "")]).unwrap_err();
            assert!(
                error.contains("lock.rs: It breaks.") && error.contains(reason),
                "{error}"
            );
        }
    }
}
