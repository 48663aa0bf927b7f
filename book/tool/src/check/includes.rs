//! `{{#include}}` lines. mdBook only logs a missing file, and renders a
//! missing anchor as an empty listing.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use super::Page;
use crate::book::read;

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\\?)\{\{\s*#include\s+([^}:\s]+):?([^}\s]*)\s*\}\}").unwrap());
static ANCHOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(ANCHOR|ANCHOR_END):\s*([\w-]+)").unwrap());

pub(super) struct Include {
    /// Where the directive stands in its page.
    pub(super) span: Range<usize>,
    pub(super) file: PathBuf,
    pub(super) part: Part,
}

pub(super) enum Part {
    Whole,
    Anchor(String),
    /// A range of lines, of which this is the highest that is named.
    Lines(usize),
}

pub(super) fn find(page: &Page) -> Vec<Include> {
    let unescaped = INCLUDE
        .captures_iter(&page.text)
        .filter(|found| found[1].is_empty());
    let includes = unescaped.map(|found| {
        let file = page.path.with_file_name(&found[2]);
        let last_line = found[3].split(':').filter_map(|n| n.parse().ok()).max();
        Include {
            span: found.get_match().range(),
            file: file.canonicalize().unwrap_or(file),
            part: match (&found[3], last_line) {
                ("", _) => Part::Whole,
                (_, Some(line)) => Part::Lines(line),
                (anchor, None) => Part::Anchor(anchor.into()),
            },
        }
    });
    includes.collect()
}

impl Include {
    pub(super) fn has_extension(&self, ext: &str) -> bool {
        self.file.extension().is_some_and(|found| found == ext)
    }

    pub(super) fn verify(&self) -> Result<()> {
        let text = read(&self.file)?;
        let file = self.file.display();
        match &self.part {
            Part::Whole => {}
            Part::Lines(last) => {
                ensure!(*last <= text.lines().count(), "{file} has no line {last}")
            }
            Part::Anchor(name) => {
                let marks = ANCHOR.captures_iter(&text).filter(|mark| mark[2] == *name);
                let marks: Vec<_> = marks.map(|mark| mark[1].to_owned()).collect();
                ensure!(!marks.is_empty(), "{file} has no anchor `{name}`");
                ensure!(
                    marks == ["ANCHOR", "ANCHOR_END"],
                    "{file} must open anchor `{name}` once and then close it once"
                );
            }
        }
        Ok(())
    }
}
