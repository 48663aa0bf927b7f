//! A crawler on ureq, with a thread for each page. It stays on the site where it starts.

use std::collections::HashSet;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use final_runtime as vt;
use services::Options;
use ureq::Agent;
use url::Url;

const USAGE: &str = "\
crawler --start URL [--limit FETCHES] [--pages PAGES] [--deadline MS]

Prints the status and address of each page that can be reached from an http:// URL.";

fn main() -> ExitCode {
    services::run(USAGE, crawler)
}

fn crawler(mut options: Options) -> Result<()> {
    let mut start: Url = options.required("--start")?;
    let limit = options.optional("--limit")?.map_or(16, NonZeroUsize::get);
    let max_pages = options.optional("--pages")?.map_or(1000, NonZeroUsize::get);
    let deadline = options.deadline()?;
    options.finish()?;
    ensure!(start.scheme() == "http", "--start must begin with http://");
    start.set_fragment(None);

    let config = Agent::config_builder()
        .timeout_global(Some(deadline))
        .http_status_as_error(false)
        // A redirect is treated as a link, so that it cannot lead off the site.
        .max_redirects(0)
        .max_idle_connections(limit)
        .max_idle_connections_per_host(limit)
        .proxy(None)
        .build();
    // ANCHOR: crawl
    let agent = &Agent::new_with_config(config);
    let mut seen = HashSet::from([start.clone()]);
    let scope = vt::TaskScope::new().limit(limit);
    scope.in_completion_order(|tasks| {
        let visit = |url: Url| tasks.spawn(move || (fetch(agent, &url), url));
        visit(start.clone());
        for (page, url) in tasks.results() {
            match &page {
                Ok(page) => writeln!(io::stdout(), "{} {url}", page.status)?,
                Err(error) => writeln!(io::stdout(), "failed {url} ({error})")?,
            }
            for link in page.into_iter().flat_map(|page| page.links) {
                let wanted = link.origin() == start.origin() && seen.len() < max_pages;
                if wanted && seen.insert(link.clone()) {
                    visit(link);
                }
            }
        }
        Ok(())
    })
    // ANCHOR_END: crawl
}

struct Page {
    status: u16,
    links: Vec<Url>,
}

fn fetch(agent: &Agent, url: &Url) -> Result<Page, ureq::Error> {
    // ANCHOR: fetch
    // ureq starts a thread for each name lookup that has a timeout.
    let response = vt::adopt(|| agent.get(url.as_str()).call())?;
    // ANCHOR_END: fetch
    let (head, mut body) = response.into_parts();
    let html = match body.mime_type() {
        Some("text/html") => body.read_to_vec()?,
        _ => Vec::new(),
    };
    let redirect = head.headers.get("location");
    let redirect = redirect.and_then(|target| target.to_str().ok());
    // A page may run to megabytes, and scanning that much would pin the carrier.
    let links = vt::blocking(|| {
        let html = String::from_utf8_lossy(&html);
        let targets = hrefs(&html).chain(redirect);
        let mut links: Vec<_> = targets.filter_map(|target| url.join(target).ok()).collect();
        links.iter_mut().for_each(|link| link.set_fragment(None));
        links
    });
    let status = head.status.as_u16();
    Ok(Page { status, links })
}

/// Finds only `href="…"`, and decodes no entities. A real crawler would parse the HTML.
fn hrefs(html: &str) -> impl Iterator<Item = &str> {
    let starts = html.split("href=\"").skip(1);
    starts.filter_map(|rest| Some(rest.split_once('"')?.0))
}
