//! The CSV in what a recorded command printed.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

type Row = HashMap<String, String>;

/// The table that starts at the line naming `column`, and ends before the
/// first line with no comma. A command may print prose round its CSV.
pub(super) fn find(data: &str, column: &str) -> Result<Vec<Row>> {
    let is_header = |line: &&str| line.split(',').any(|name| name.trim() == column);
    let lines = data.lines().skip_while(|line| !is_header(line));
    let text = lines
        .take_while(|line| line.contains(','))
        .collect::<Vec<_>>()
        .join("\n");
    if text.is_empty() {
        bail!("the output has no CSV with a column `{column}`");
    }
    let mut reader = csv::ReaderBuilder::new()
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    Ok(reader.deserialize().collect::<Result<_, _>>()?)
}

pub(super) fn cell<'a>(row: &'a Row, column: &str) -> Result<&'a str> {
    Ok(row
        .get(column)
        .with_context(|| format!("the CSV has no column `{column}`"))?)
}
