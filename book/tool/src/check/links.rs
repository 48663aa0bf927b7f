//! Links and images, followed in the rendered HTML, where the ids are.

use std::collections::HashMap;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use scraper::{Html, Selector};

use super::{Page, Report};
use crate::book::read;

/// Checks the page called `name` in the rendered `site`. Links to other sites
/// are not followed: the check must give the same answer offline.
pub(super) fn check(page: &Page, site: &Path, name: &Path, report: &mut Report) -> Result<()> {
    let site = site.canonicalize()?;
    let mut rendered = site.join(name).with_extension("html");
    if rendered.ends_with("README.html") {
        rendered.set_file_name("index.html");
    }
    let mut ids = HashMap::new();
    for attribute in ["href", "src"] {
        for link in values_of(attribute, &rendered)? {
            if !is_external(&link) {
                let outcome = follow(&link, &rendered, &site, &mut ids);
                report.file(
                    &page.path,
                    outcome.with_context(|| format!("dead link `{link}`")),
                );
            }
        }
    }
    Ok(())
}

fn is_external(link: &str) -> bool {
    ["http://", "https://", "mailto:"]
        .iter()
        .any(|scheme| link.starts_with(scheme))
}

fn follow(
    link: &str,
    from: &Path,
    site: &Path,
    ids: &mut HashMap<PathBuf, HashSet<String>>,
) -> Result<()> {
    let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = match percent_decode_str(path).decode_utf8()?.as_ref() {
        "" => Some(from.to_owned()),
        path => from.with_file_name(path).canonicalize().ok(),
    };
    let target = target.filter(|target| target.starts_with(site) && target.is_file());
    let target = target.context("the book has no such file")?;
    if !fragment.is_empty() {
        if !ids.contains_key(&target) {
            ids.insert(
                target.clone(),
                values_of("id", &target)?.into_iter().collect(),
            );
        }
        let fragment = percent_decode_str(fragment).decode_utf8()?;
        ensure!(
            ids[&target].contains(&*fragment),
            "that page has no such heading or id"
        );
    }
    Ok(())
}

/// Every value of this attribute in a rendered page's own content.
fn values_of(attribute: &str, file: &Path) -> Result<Vec<String>> {
    let selector = Selector::parse("main *").expect("the selector is valid");
    let html = Html::parse_document(&read(file)?);
    let values = html
        .select(&selector)
        .filter_map(|element| element.attr(attribute));
    Ok(values.map(String::from).collect())
}
