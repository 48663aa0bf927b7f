//! Patches written by hand: pairs of a text to find and its replacement.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Patch(Vec<(String, String)>);

impl Patch {
    /// Matching ignores white space, so that a patch survives reformatting.
    /// Each text must occur exactly once, so that it cannot land elsewhere.
    pub(crate) fn apply(&self, source: &str) -> Result<String> {
        ensure!(!self.0.is_empty(), "`edits` is empty");
        let mut source = source.to_owned();
        for (find, replacement) in &self.0 {
            let solid = |&(_, byte): &(usize, u8)| !byte.is_ascii_whitespace();
            let (offsets, haystack): (Vec<_>, Vec<_>) =
                source.bytes().enumerate().filter(solid).unzip();
            let needle: Vec<_> = find.bytes().filter(|b| !b.is_ascii_whitespace()).collect();
            ensure!(!needle.is_empty(), "an edit has nothing to find");

            let windows = haystack.windows(needle.len()).enumerate();
            let hits: Vec<_> = windows.filter(|(_, window)| *window == needle).collect();
            let [(start, _)] = hits[..] else {
                bail!("this text occurs {} times, not once: {find}", hits.len());
            };
            let range = offsets[start]..=offsets[start + needle.len() - 1];
            source.replace_range(range, replacement);
        }
        Ok(source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(find: &str, source: &str) -> Result<String> {
        Patch(vec![(find.into(), "X".into())]).apply(source)
    }

    #[test]
    fn layout_does_not_matter() {
        assert_eq!(apply("a.b(é)", "é a\n  .b( é );").unwrap(), "é X;");
    }

    #[test]
    fn a_text_must_occur_exactly_once() {
        for (find, problem) in [("a", "2 times"), ("b", "0 times"), (" ", "nothing")] {
            let error = apply(find, "a; a").unwrap_err().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }
}
