//! Figures: well formed, drawn from their current source, and captioned.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::includes::{self, Include};
use super::{Page, Report};
use crate::book::{Book, Filter, read};
use crate::figure::{self, WIDTH};
use crate::outputs::Output;

static CAPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\A\n<figcaption>\s*(.*?)</figcaption>\s*</figure>").unwrap());

/// The recorded outputs that plots and timelines are drawn from.
pub(super) fn data_files(book: &Book) -> Result<Vec<PathBuf>> {
    let scripts = book.files("figures", "fig", &Filter::default())?;
    Ok(scripts
        .iter()
        .filter_map(|script| figure::data_file(book, script))
        .collect())
}

pub(super) fn verify_fresh(book: &Book, script: &Path) -> Result<()> {
    let drawn = figure::draw(book, script)?;
    let saved = read(&script.with_extension("svg")).unwrap_or_default();
    ensure!(drawn == saved, "its .svg is stale; run `cargo book draw`");
    Ok(())
}

pub(super) fn verify_svg(file: &Path) -> Result<()> {
    let text = read(file)?;
    let document = roxmltree::Document::parse(&text).context("malformed SVG")?;
    let svg = document.root_element();
    let has_class = |name| {
        svg.attribute("class")
            .is_some_and(|c| c.split(' ').any(|c| c == name))
    };
    ensure!(
        svg.has_tag_name("svg") && has_class("fig"),
        "the root must be <svg class=\"fig\">"
    );
    ensure!(
        svg.attribute("viewBox")
            .is_some_and(|view| view.starts_with(&format!("0 0 {WIDTH} "))),
        "the viewBox must be `0 0 {WIDTH} HEIGHT`, to stay legible on a phone"
    );
    let title = svg.children().find(|child| child.has_tag_name("title"));
    ensure!(
        title.is_some_and(|title| title.text().is_some()),
        "the figure has no <title>"
    );
    ensure!(
        text.lines().all(|line| !line.trim().is_empty()),
        "a blank line would end the figure when Markdown includes it"
    );
    Ok(())
}

pub(super) fn check_page(page: &Page, report: &mut Report) {
    for include in includes::find(page)
        .iter()
        .filter(|i| i.has_extension("svg"))
    {
        report.line(
            page,
            include.span.start,
            verify_caption(report.book, page, include),
        );
    }
}

fn verify_caption(book: &Book, page: &Page, include: &Include) -> Result<()> {
    let opened = page.text[..include.span.start].ends_with("<figure>\n");
    let caption = CAPTION
        .captures(&page.text[include.span.end..])
        .filter(|caption| opened && !caption[1].is_empty());
    let caption = caption.context("put <figure> on the line above, and <figcaption> below")?;
    if let Some(data) = figure::data_file(book, &include.file.with_extension("fig")) {
        let command = Output::load(&data)?.command;
        let caption = caption[1].split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(
            caption.contains(&command),
            "the caption must give the command `{command}`"
        );
    }
    Ok(())
}
