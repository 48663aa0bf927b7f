//! Code blocks: Rust must come from compiled source, and terminal output from
//! a recorded run.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::compiled::Workspace;
use super::includes::{self, Include, Part};
use super::{Page, Report};
use crate::book::Book;

pub(super) fn check(page: &Page, workspace: &Workspace, report: &mut Report) {
    let includes = includes::find(page);
    let mut events = Parser::new(&page.text).into_offset_iter();
    while let Some((event, span)) = events.next() {
        let Event::Start(Tag::CodeBlock(kind)) = event else {
            continue;
        };
        let mut block = Block {
            includes: includes
                .iter()
                .filter(|i| span.contains(&i.span.start))
                .collect(),
            has_typed_text: false,
        };
        while let Some((Event::Text(_), text)) = events.next() {
            block.has_typed_text |= block.is_typed(page, text);
        }
        let info = match &kind {
            CodeBlockKind::Fenced(info) => info.as_ref(),
            CodeBlockKind::Indented => "",
        };
        let outcome = match info.split([',', ' ']).next().unwrap_or_default() {
            "rust" | "rs" => block.verify_rust(workspace),
            "console" => block.verify_console(report.book),
            "" => Err(anyhow::anyhow!("a code block must name its language")),
            _ => Ok(()),
        };
        report.line(page, span.start, outcome);
    }
}

struct Block<'a> {
    includes: Vec<&'a Include>,
    has_typed_text: bool,
}

impl Block<'_> {
    /// Whether this stretch of the page has more than includes and blanks.
    fn is_typed(&self, page: &Page, text: Range<usize>) -> bool {
        let included = |at| {
            self.includes
                .iter()
                .any(|include| include.span.contains(&at))
        };
        let mut chars = page.text[text.clone()].char_indices();
        chars.any(|(at, c)| !c.is_whitespace() && !included(text.start + at))
    }

    fn verify_rust(&self, workspace: &Workspace) -> Result<()> {
        ensure!(
            !self.has_typed_text,
            "a Rust listing may hold only {{{{#include}}}} lines"
        );
        for include in self.includes.iter().filter(|include| include.file.exists()) {
            if let Part::Lines(_) = include.part {
                bail!("include Rust by anchor: line numbers drift");
            }
            let file = include.file.display();
            ensure!(
                workspace.compiles(&include.file)?,
                "{file} is not compiled by the workspace"
            );
        }
        Ok(())
    }

    fn verify_console(&self, book: &Book) -> Result<()> {
        let recorded = |include: &&Include| {
            !include.file.exists() || include.file.starts_with(book.path("outputs"))
        };
        ensure!(
            !self.has_typed_text && self.includes.iter().all(recorded),
            "a console block may only include files from outputs/; use `sh` for a bare command"
        );
        Ok(())
    }
}
