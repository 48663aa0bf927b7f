//! An SVG document under construction. Shapes carry plain black-and-white
//! attributes, so a file is legible alone; the book's stylesheet colours them.

use super::WIDTH;

pub(super) type Point = (f64, f64);

const OUTLINE: &str = r#"fill="none" stroke="currentColor""#;

#[derive(Clone, Copy)]
pub(super) struct Rect {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) w: f64,
    pub(super) h: f64,
}

impl Rect {
    pub(super) fn new((x, y): Point, (w, h): Point) -> Self {
        Self { x, y, w, h }
    }

    pub(super) fn centre(self) -> Point {
        (self.x + self.w / 2.0, self.y + self.h / 2.0)
    }
}

pub(super) struct Svg {
    class: &'static str,
    body: String,
    bottom: f64,
}

impl Svg {
    pub(super) fn new(class: &'static str) -> Self {
        Self {
            class,
            body: String::new(),
            bottom: 0.0,
        }
    }

    /// Adds a line of markup that reaches down to `bottom`.
    pub(super) fn push(&mut self, markup: &str, bottom: f64) {
        self.body += markup;
        self.body.push('\n');
        self.bottom = self.bottom.max(bottom);
    }

    pub(super) fn open(&mut self, class: &str) {
        self.push(&format!(r#"<g class="{}">"#, class.trim()), 0.0);
    }

    pub(super) fn close(&mut self) {
        self.push("</g>", 0.0);
    }

    pub(super) fn rect(&mut self, class: &str, rect: Rect, radius: f64) {
        let [x, y, w, h] = [rect.x, rect.y, rect.w, rect.h].map(round);
        let shape = format!(r#"x="{x}" y="{y}" width="{w}" height="{h}" rx="{radius}""#);
        self.push(
            &format!(r#"<rect class="{class}" {shape} {OUTLINE}/>"#),
            y + h,
        );
    }

    pub(super) fn circle(&mut self, class: &str, (x, y): Point, radius: f64) {
        let shape = format!(r#"cx="{}" cy="{}" r="{radius}""#, round(x), round(y));
        self.push(
            &format!(r#"<circle class="{class}" {shape} {OUTLINE}/>"#),
            y + radius,
        );
    }

    /// Straight lines from the first point through the rest.
    pub(super) fn path(&mut self, class: &str, points: &[Point]) {
        let pairs: Vec<_> = points
            .iter()
            .map(|&(x, y)| format!("{},{}", round(x), round(y)))
            .collect();
        let d = format!("M{} L{}", pairs[0], pairs[1..].join(" "));
        let bottom = points.iter().map(|point| point.1).fold(0.0, f64::max);
        self.push(
            &format!(r#"<path class="{class}" d="{d}" {OUTLINE}/>"#),
            bottom,
        );
    }

    /// An arrowhead at `tip`, pointing away from `from`.
    pub(super) fn head(&mut self, from: Point, tip: Point) {
        let (dx, dy) = direction(from, tip);
        let barb = |side: f64| (tip.0 - 7.0 * dx + side * dy, tip.1 - 7.0 * dy - side * dx);
        self.path("head", &[tip, barb(3.0), barb(-3.0), tip]);
    }

    pub(super) fn finish(self, title: &str) -> String {
        let Self {
            class,
            body,
            bottom,
        } = self;
        let (height, title) = ((bottom + 6.0).ceil(), escape(title));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"fig {class}\" role=\"img\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\">\n\
             <title>{title}</title>\n{body}</svg>\n"
        )
    }
}

pub(super) fn distance(from: Point, to: Point) -> f64 {
    (to.0 - from.0).hypot(to.1 - from.1)
}

/// The unit vector from one point towards another.
pub(super) fn direction(from: Point, to: Point) -> Point {
    let length = distance(from, to).max(f64::EPSILON);
    ((to.0 - from.0) / length, (to.1 - from.1) / length)
}

/// Rounds to a tenth, which keeps files short and the same on every machine.
pub(super) fn round(value: f64) -> f64 {
    // The nudge decides exact halves one way, whatever the last bit was.
    (value * 10.0 + 1e-6).round() / 10.0 + 0.0
}

/// Makes text safe in XML, and in the Markdown that will include it, where a
/// blank line would end the figure and `{{` would start a directive.
pub(super) fn escape(text: &str) -> String {
    let escaped = html_escape::encode_double_quoted_attribute(text);
    escaped
        .replace(char::is_control, " ")
        .replace("{{", "{&#123;")
}
