//! Labels: measuring, wrapping and setting them. `Backticks` mark code.

use super::svg::{Point, Svg, escape, round};

pub(super) const NORMAL: f64 = 13.0;
pub(super) const SMALL: f64 = 11.0;
const LEADING: f64 = 1.25;

/// Which part of a label stands at its x coordinate.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

/// Lines of text, each with its font size.
#[derive(Default)]
pub(super) struct Text {
    lines: Vec<(String, f64)>,
}

impl Text {
    pub(super) fn new(label: &str, size: f64) -> Self {
        Self::default().and(label, size, f64::INFINITY)
    }

    /// Appends `label`, broken at its newlines and wherever it passes `limit`.
    pub(super) fn and(mut self, label: &str, size: f64, limit: f64) -> Self {
        for paragraph in label.lines() {
            let mut line = String::new();
            for word in paragraph.split(' ') {
                if line.is_empty() {
                    line = word.into();
                } else if width(&format!("{line} {word}"), size) <= limit {
                    line = format!("{line} {word}");
                } else {
                    // Code that is broken across lines carries on as code.
                    let reopen = "`".repeat(line.matches('`').count() % 2);
                    self.lines.push((line, size));
                    line = reopen + word;
                }
            }
            self.lines.push((line, size));
        }
        self
    }

    pub(super) fn width(&self) -> f64 {
        self.lines
            .iter()
            .map(|(line, size)| width(line, *size))
            .fold(0.0, f64::max)
    }

    pub(super) fn height(&self) -> f64 {
        self.lines.iter().map(|(_, size)| size * LEADING).sum()
    }

    /// Sets the lines, centred vertically on `y`.
    pub(super) fn draw(&self, svg: &mut Svg, (x, y): Point, anchor: Anchor) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let mut top = y - self.height() / 2.0;
        for (line, size) in &self.lines {
            let spans = spans(line).map(|(span, is_code)| match is_code {
                true => format!(r#"<tspan class="code">{}</tspan>"#, escape(span)),
                false => escape(span),
            });
            let (x, baseline) = (round(x), round(top + size * 0.98));
            let place =
                format!(r#"x="{x}" y="{baseline}" font-size="{size}" text-anchor="{anchor}""#);
            top += size * LEADING;
            svg.push(
                &format!("<text {place}>{}</text>", spans.collect::<String>()),
                top,
            );
        }
    }
}

/// The stretches of a line, and whether each is code.
fn spans(line: &str) -> impl Iterator<Item = (&str, bool)> {
    line.split('`').zip([false, true].into_iter().cycle())
}

/// An estimate for mdBook's fonts, Open Sans and Source Code Pro.
fn width(line: &str, size: f64) -> f64 {
    let ems = |c: char, is_code| match c {
        _ if is_code => 0.6,
        ' ' | 'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' | '!' => 0.27,
        'f' | 'r' | 't' | '(' | ')' | '-' | '/' => 0.37,
        'c' | 's' | 'z' | 'k' | 'v' | 'x' | 'y' => 0.5,
        'm' | 'w' | 'M' | 'W' | '%' => 0.88,
        'A'..='Z' => 0.65,
        _ if c.is_ascii() => 0.59,
        _ => 0.8,
    };
    let chars = spans(line).flat_map(|(span, is_code)| span.chars().map(move |c| ems(c, is_code)));
    chars.sum::<f64>() * size
}
