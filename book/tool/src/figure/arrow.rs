//! Arrows and lines between a diagram's boxes and points.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::script::{Line, Style, number, pair};
use super::svg::{Point, Rect, Svg, direction, distance};
use super::text::{Anchor, SMALL, Text};

const FLAGS: &[&str] = &["dashed", "strong", "faded", "both", "ticks", "flip"];

/// `arrow FROM [VIA...] TO "label" STYLE`, and `line`, which has no head.
pub(super) fn draw(svg: &mut Svg, boxes: &HashMap<String, Rect>, line: &mut Line) -> Result<()> {
    let mut stops = Vec::new();
    while let Some(stop) = line.next_if(|word| locate(word, boxes)) {
        stops.push(stop);
    }
    if stops.len() < 2 {
        let word = line.word("two ends")?;
        bail!("`{word}` is neither a point nor a box drawn earlier");
    }
    let label = Text::new(&line.label().unwrap_or_default(), SMALL);
    let style = line.style(FLAGS, &[])?;

    let last = stops.len() - 1;
    let mut points: Vec<_> = stops.iter().map(|stop| stop.centre()).collect();
    points[0] = exit(stops[0], stops[1]);
    points[last] = exit(stops[last], stops[last - 1]);
    let segments = points.windows(2).map(|pair| (pair[0], pair[1]));
    let longest = segments.max_by(|a, b| distance(a.0, a.1).total_cmp(&distance(b.0, b.1)));
    let (from, to) = longest.expect("there are two points or more");
    let (dx, dy) = direction(from, to);

    svg.open(&format!("arrow {}", style.classes()));
    svg.path("wire", &points);
    draw_ends(svg, &points, line.command == "arrow", &style);

    // Labels go above or to the right of the longest leg, unless flipped.
    let (x, y) = (from.0.midpoint(to.0), from.1.midpoint(to.1));
    let flipped = style.has("flip");
    if dx.abs() > dy.abs() {
        let clear = label.height() / 2.0 + 3.0 + (label.width() / 2.0 * dy / dx).abs();
        label.draw(
            svg,
            (x, if flipped { y + clear } else { y - clear }),
            Anchor::Middle,
        );
    } else {
        let clear = 6.0 + (label.height() / 2.0 * dx / dy.abs().max(0.5)).abs();
        match flipped {
            true => label.draw(svg, (x - clear, y), Anchor::End),
            false => label.draw(svg, (x + clear, y), Anchor::Start),
        }
    }
    svg.close();
    Ok(())
}

fn draw_ends(svg: &mut Svg, points: &[Point], is_arrow: bool, style: &Style) {
    let last = points.len() - 1;
    let ends = [
        (points[last - 1], points[last], is_arrow),
        (points[1], points[0], style.has("both")),
    ];
    for (from, (x, y), has_head) in ends {
        if has_head {
            svg.head(from, (x, y));
        }
        if style.has("ticks") {
            let (dx, dy) = direction(from, (x, y));
            svg.path(
                "wire",
                &[(x + 4.0 * dy, y - 4.0 * dx), (x - 4.0 * dy, y + 4.0 * dx)],
            );
        }
    }
}

/// Reads `X,Y`, a box's name, or a side such as `name.e` or `name.s-20`. A
/// point is a rectangle of no size.
fn locate(word: &str, boxes: &HashMap<String, Rect>) -> Option<Rect> {
    if let Some(rect) = boxes.get(word) {
        return Some(*rect);
    }
    let point = pair(word, ',').or_else(|| {
        let (name, side) = word.split_once('.')?;
        let (side, shift) = side.split_at_checked(1)?;
        let shift = if shift.is_empty() {
            0.0
        } else {
            number(shift)?
        };
        let rect = boxes.get(name)?;
        let (x, y) = rect.centre();
        match side {
            "n" => Some((x + shift, rect.y)),
            "s" => Some((x + shift, rect.y + rect.h)),
            "w" => Some((rect.x, y + shift)),
            "e" => Some((rect.x + rect.w, y + shift)),
            _ => None,
        }
    })?;
    Some(Rect::new(point, (0.0, 0.0)))
}

/// Where a line to `other` leaves `rect`: straight up, down or across if the
/// two face each other, and otherwise on the way between their centres.
fn exit(rect: Rect, other: Rect) -> Point {
    let ((x, y), (to_x, to_y)) = (rect.centre(), other.centre());
    let shared = |start: f64, length: f64, other_start: f64, other_length: f64| {
        let (low, high) = (
            start.max(other_start),
            (start + length).min(other_start + other_length),
        );
        (low <= high).then(|| low.midpoint(high))
    };
    match (
        shared(rect.x, rect.w, other.x, other.w),
        shared(rect.y, rect.h, other.y, other.h),
    ) {
        (Some(x), None) => (x, y + (rect.h / 2.0).copysign(to_y - y)),
        (None, Some(y)) => (x + (rect.w / 2.0).copysign(to_x - x), y),
        (Some(_), Some(_)) => (x, y),
        (None, None) => {
            let (dx, dy) = (to_x - x, to_y - y);
            let share = (rect.w / dx.abs()).min(rect.h / dy.abs()) / 2.0;
            (x + dx * share, y + dy * share)
        }
    }
}
