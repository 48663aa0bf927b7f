//! Links from an exercise to the book: a page, and perhaps a `#heading`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::files;

/// Where `link` leads, in this checkout.
pub(crate) fn locate(link: &str) -> PathBuf {
    files::root().join("book/src").join(link)
}

/// Fails unless the book has the page and the heading.
pub(crate) fn check(link: &str) -> Result<()> {
    let (page, fragment) = link.split_once('#').unwrap_or((link, ""));
    let anchors = anchors(&files::read(&locate(page))?);
    ensure!(
        fragment.is_empty() || anchors.iter().any(|anchor| anchor == fragment),
        "the page has no such heading, only: {}",
        anchors.join(", ")
    );
    Ok(())
}

/// The IDs that mdBook gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("\n```").step_by(2).flat_map(str::lines);
    let headings = prose.filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let anchor = |(_, title): (&str, &str)| match title.split_once("{#") {
        Some((_, chosen)) => chosen.trim_end_matches(['}', ' ']).to_owned(),
        None => (title.trim().to_lowercase().replace(' ', "-"))
            .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', ""),
    };
    headings.map(anchor).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn headings_become_mdbook_anchors() {
        let page = "# Park, don't spin\n```rust\n# fn hidden() {}\n```\n## The `Waker` {#wake}\n";
        assert_eq!(super::anchors(page), ["park-dont-spin", "wake"]);
    }
}
