//! Diagrams: boxes, stacks and labels at given places, drawn in order.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::script::{Line, Script, Style, pair};
use super::svg::{Point, Rect, Svg};
use super::text::{Anchor, NORMAL, SMALL, Text};
use super::{WIDTH, arrow};

const BOX_FLAGS: &[&str] = &["ghost", "strong", "faded", "small", "bold", "round"];
const PADDING: f64 = 3.0;

struct Diagram {
    svg: Svg,
    boxes: HashMap<String, Rect>,
}

pub(super) fn draw(script: Script) -> Result<Svg> {
    let mut diagram = Diagram {
        svg: Svg::new("diagram"),
        boxes: HashMap::new(),
    };
    script.each(|line| match line.command.as_str() {
        "box" => diagram.single(line),
        "group" => diagram.group(line),
        "stack" | "row" => diagram.cells(line),
        "text" => diagram.text(line),
        "badge" => diagram.badge(line),
        "arrow" | "line" => arrow::draw(&mut diagram.svg, &diagram.boxes, line),
        other => bail!("a diagram has no command `{other}`"),
    })?;
    Ok(diagram.svg)
}

impl Diagram {
    /// `box ID X,Y WxH "label" STYLE`
    fn single(&mut self, line: &mut Line) -> Result<()> {
        let (id, rect) = placement(line)?;
        let label = line.label().unwrap_or_default();
        let style = line.style(BOX_FLAGS, &[])?;
        let radius = if style.has("round") {
            rect.h / 2.0
        } else {
            5.0
        };
        self.labelled_box(id, rect, radius, &label, &style)
    }

    /// `group ID X,Y WxH "heading" STYLE`
    fn group(&mut self, line: &mut Line) -> Result<()> {
        let (id, rect) = placement(line)?;
        let heading = Text::new(&line.label().unwrap_or_default(), SMALL);
        ensure!(
            heading.width() + 12.0 <= rect.w,
            "the heading is wider than its group"
        );
        self.svg.open(&format!(
            "group {}",
            line.style(&["ghost", "faded"], &[])?.classes()
        ));
        self.svg.rect("shape", rect, 8.0);
        let corner = (rect.x + 8.0, rect.y + 5.0 + heading.height() / 2.0);
        heading.draw(&mut self.svg, corner, Anchor::Start);
        self.svg.close();
        self.name(id, rect)
    }

    /// `stack ID X,Y WxH STYLE "first" STYLE "second" STYLE ...`, and `row`.
    fn cells(&mut self, line: &mut Line) -> Result<()> {
        let (id, first) = placement(line)?;
        let shared = line.style(BOX_FLAGS, &["gap"])?;
        let gap = shared.get("gap").unwrap_or(0.0);
        let (mut corner, mut whole) = ((first.x, first.y), first);
        let mut count = 0;
        self.svg.open(&shared.classes());
        while let Some(label) = line.label() {
            let mut style = line.style(BOX_FLAGS, &["w", "h"])?;
            style.inherit("small", &shared);
            let size = (
                style.get("w").unwrap_or(first.w),
                style.get("h").unwrap_or(first.h),
            );
            let cell = Rect::new(corner, size);
            count += 1;
            let radius = if gap > 0.0 { 4.0 } else { 0.0 };
            self.labelled_box(format!("{id}{count}"), cell, radius, &label, &style)?;
            (whole.w, whole.h) = (cell.x + cell.w - whole.x, cell.y + cell.h - whole.y);
            match line.command.as_str() {
                "row" => corner.0 += cell.w + gap,
                _ => corner.1 += cell.h + gap,
            }
        }
        self.svg.close();
        self.name(id, whole)
    }

    /// `text X,Y "label" STYLE`
    fn text(&mut self, line: &mut Line) -> Result<()> {
        let at = point(line)?;
        let label = line.label().context("expected a \"label\"")?;
        let style = line.style(&["start", "end", "small", "bold", "faded"], &["w"])?;
        let limit = style.get("w").unwrap_or(WIDTH);
        let text = Text::default().and(&label, font_size(&style), limit);
        let (anchor, left) = match (style.has("start"), style.has("end")) {
            (true, _) => (Anchor::Start, at.0),
            (_, true) => (Anchor::End, at.0 - text.width()),
            _ => (Anchor::Middle, at.0 - text.width() / 2.0),
        };
        let fits = left >= 0.0 && left + text.width() <= WIDTH;
        ensure!(
            fits,
            "{label:?} runs off the figure; move it, or wrap it with w=WIDTH"
        );
        self.svg.open(&format!("label {}", style.classes()));
        text.draw(&mut self.svg, at, anchor);
        self.svg.close();
        Ok(())
    }

    /// `badge X,Y "1" STYLE`
    fn badge(&mut self, line: &mut Line) -> Result<()> {
        let at = point(line)?;
        let label = line.label().unwrap_or_default();
        self.svg
            .open(&format!("badge {}", line.style(&[], &[])?.classes()));
        self.svg
            .circle("shape", at, if label.is_empty() { 4.0 } else { 8.5 });
        Text::new(&label, SMALL).draw(&mut self.svg, at, Anchor::Middle);
        self.svg.close();
        Ok(())
    }

    /// The label's first line is its heading, and the rest is small print.
    fn labelled_box(
        &mut self,
        id: String,
        rect: Rect,
        radius: f64,
        label: &str,
        style: &Style,
    ) -> Result<()> {
        let (heading, rest) = label.split_once('\n').unwrap_or((label, ""));
        let room = rect.w - 2.0 * PADDING;
        let text = Text::default()
            .and(heading, font_size(style), room)
            .and(rest, SMALL, room);
        let (w, h) = (text.width() + 2.0 * PADDING, text.height() + PADDING);
        ensure!(
            label.is_empty() || (w <= rect.w && h <= rect.h),
            "{label:?} needs a box of {}x{}, not {}x{}",
            w.max(rect.w).ceil(),
            h.max(rect.h).ceil(),
            rect.w,
            rect.h
        );
        self.svg.open(&format!("box {}", style.classes()));
        self.svg.rect("shape", rect, radius);
        text.draw(&mut self.svg, rect.centre(), Anchor::Middle);
        self.svg.close();
        self.name(id, rect)
    }

    fn name(&mut self, id: String, rect: Rect) -> Result<()> {
        let fits = rect.x >= 0.0 && rect.y >= 0.0 && rect.x + rect.w <= WIDTH;
        ensure!(fits, "`{id}` runs off the figure, which is {WIDTH} wide");
        // `_` is for boxes that no arrow needs to name.
        if !id.starts_with('_') {
            ensure!(
                self.boxes.insert(id.clone(), rect).is_none(),
                "`{id}` is used twice"
            );
        }
        Ok(())
    }
}

fn font_size(style: &Style) -> f64 {
    if style.has("small") { SMALL } else { NORMAL }
}

fn point(line: &mut Line) -> Result<Point> {
    line.next_if(|word| pair(word, ','))
        .context("expected a place, such as 10,20")
}

fn placement(line: &mut Line) -> Result<(String, Rect)> {
    let (id, corner) = (line.word("a name")?, point(line)?);
    let size = line.next_if(|word| pair(word, 'x').filter(|&(w, h)| w > 0.0 && h > 0.0));
    Ok((
        id,
        Rect::new(corner, size.context("expected a size, such as 120x40")?),
    ))
}
