//! Turns a `.fig` script into SVG: a diagram, a plot of recorded CSV, or a
//! timeline of a recorded trace. Colours come from `theme/figures.css`.

mod arrow;
mod axis;
mod diagram;
mod narration;
mod plot;
mod script;
mod story;
mod svg;
mod table;
mod text;
mod timeline;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::book::{Book, read};
use crate::outputs::Output;
use script::Script;

/// Every figure is this many units wide: about one pixel each on a phone.
pub(crate) const WIDTH: f64 = 400.0;

/// The recorded output that a script draws, if it draws one.
pub(crate) fn data_file(book: &Book, script: &Path) -> Option<PathBuf> {
    let mut script = Script::parse(&read(script).ok()?).ok()?;
    Some(book.path("outputs").join(source(&mut script).ok()??.1))
}

/// Takes the line that makes a script a plot or a timeline, and names its data.
fn source(script: &mut Script) -> Result<Option<(&'static str, String)>> {
    for kind in ["lines", "bars", "timeline"] {
        if let Some(name) = script.take(kind, |line| line.word("a file in outputs/"))? {
            return Ok(Some((kind, name)));
        }
    }
    Ok(None)
}

pub(crate) fn draw(book: &Book, script: &Path) -> Result<String> {
    let mut script = Script::parse(&read(script)?)?;
    let title = script.take("title", |line| line.label().context("expected a \"title\""))?;
    let title = title.context("a figure needs a `title` line, for screen readers")?;
    let svg = match source(&mut script)? {
        None => diagram::draw(script)?,
        Some((kind, name)) => {
            let data = Output::load(&book.path("outputs").join(name))?.printed;
            match kind {
                "lines" => plot::lines(script, &data)?,
                "bars" => plot::bars(script, &data)?,
                _ => timeline::draw(script, &data)?,
            }
        }
    };
    Ok(svg.finish(&title))
}

/// Writes each script's SVG beside it, carrying on past those that fail.
pub(crate) fn redraw(book: &Book, scripts: &[PathBuf]) -> Result<()> {
    let mut failures = 0;
    for script in scripts {
        let file = script.with_extension("svg");
        match draw(book, script) {
            Ok(svg) if read(&file).is_ok_and(|saved| saved == svg) => {}
            Ok(svg) => {
                fs::write(&file, svg)?;
                println!("drew {}", book.name(&file));
            }
            Err(error) => {
                eprintln!("{}: {error:#}", book.name(script));
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "figures that could not be drawn: {failures}");
    Ok(())
}
