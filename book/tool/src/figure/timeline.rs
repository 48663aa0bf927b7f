//! Draws a trace with a column for each OS thread and a row for each step.
//!
//! The SVG is complete by itself, for print and for readers without scripts.
//! Each row also carries its sentence and the threads' states, which is all
//! that `theme/timeline.js` needs to let the reader step through it.

use anyhow::{Context, Result, ensure};
use ch03_virtual_threads::trace::Event;

use super::WIDTH;
use super::narration;
use super::script::{Line, Script};
use super::story::{self, State, Step, Thread};
use super::svg::{Point, Rect, Svg, escape, round};
use super::text::{Anchor, SMALL, Text};

const ROW: f64 = 22.0;
const LEFT: f64 = 22.0;
const HUES: usize = 8;
/// Lanes stand in this order, whichever of them the trace mentions first.
const LANE_KINDS: &[&str] = &["main", "carrier", "poller", "timer", "compensator"];

struct Timeline {
    steps: Vec<Step>,
    lanes: Vec<String>,
    lane_width: f64,
    /// Whether the lanes' names are too long to lie flat.
    is_slanted: bool,
    top: f64,
}

pub(super) fn draw(script: Script, trace: &str) -> Result<Svg> {
    let mut steps = story::replay(trace)?;
    script.each(|line| add_remark(line, &mut steps))?;
    let timeline = Timeline::new(steps);
    let mut svg = Svg::new("timeline");
    let sentences = timeline.steps.iter().map(|step| escape(&step.sentence));
    svg.push(
        &format!("<desc>{}</desc>", sentences.collect::<Vec<_>>().join(" ")),
        0.0,
    );
    timeline.draw_lanes(&mut svg);
    timeline.draw_spans(&mut svg, "mount", |thread| thread.carrier.as_ref());
    timeline.draw_spans(&mut svg, "job", |thread| thread.job.as_ref());
    timeline.draw_spans(&mut svg, "stuck", |thread| {
        thread
            .carrier
            .as_ref()
            .filter(|_| thread.state == State::Pinned)
    });
    for index in 0..timeline.steps.len() {
        timeline.draw_step(&mut svg, index)?;
    }
    Ok(svg)
}

/// `say THREAD EVENT [N] "remark"` adds to the sentence of that thread's Nth
/// such event. Unlike a step's number, that survives a new recording.
fn add_remark(line: &mut Line, steps: &mut [Step]) -> Result<()> {
    ensure!(
        line.command == "say",
        "a timeline has no command `{}`",
        line.command
    );
    let (thread, name) = (line.word("a thread")?, line.word("an event")?);
    let event: Event = serde_json::from_value(name.as_str().into())?;
    let nth = line
        .next_if(|word| word.parse::<usize>().ok()?.checked_sub(1))
        .unwrap_or(0);
    let mut matches = steps
        .iter_mut()
        .filter(|s| s.entry.thread == thread && s.entry.event == event);
    let step = matches
        .nth(nth)
        .with_context(|| format!("{thread} has no such `{name}`"))?;
    let remark = line.label().context("expected a \"remark\"")?;
    step.sentence = format!("{} {remark}", step.sentence);
    Ok(())
}

impl Timeline {
    fn new(steps: Vec<Step>) -> Self {
        let entries = || steps.iter().map(|step| &step.entry);
        let victims = entries().filter(|e| e.event == Event::Steal && !e.detail.is_empty());
        let mut lanes: Vec<_> = entries().map(|entry| entry.lane.clone()).collect();
        lanes.extend(victims.map(|entry| entry.detail.clone()));
        let rank = |lane: &str| {
            LANE_KINDS
                .iter()
                .take_while(|kind| !lane.starts_with(**kind))
                .count()
        };
        lanes.sort_by_key(|lane| (rank(lane), lane.len(), lane.clone()));
        lanes.dedup();

        let lane_width = (228.0 / lanes.len() as f64).min(90.0).floor();
        let longest = lanes
            .iter()
            .map(|lane| Text::new(lane, SMALL).width())
            .fold(0.0, f64::max);
        let is_slanted = longest + 6.0 > lane_width;
        let top = if is_slanted {
            (longest * 0.62 + 22.0).round()
        } else {
            24.0
        };
        Self {
            steps,
            lanes,
            lane_width,
            is_slanted,
            top,
        }
    }

    fn x(&self, lane: &str) -> f64 {
        let index = self
            .lanes
            .iter()
            .position(|known| known == lane)
            .unwrap_or(0);
        LEFT + (index as f64 + 0.5) * self.lane_width
    }

    fn y(&self, step: usize) -> f64 {
        self.top + (step as f64 + 0.5) * ROW
    }

    fn point(&self, step: usize) -> Point {
        (self.x(&self.steps[step].entry.lane), self.y(step))
    }

    /// The class that gives a thread its colour.
    fn hue(&self, name: &str) -> String {
        let index = self.steps[0]
            .threads
            .iter()
            .position(|thread| thread.name == name);
        index.map_or("plain".into(), |index| format!("hue{}", index % HUES))
    }

    fn draw_lanes(&self, svg: &mut Svg) {
        let size = (self.lane_width - 4.0, self.steps.len() as f64 * ROW);
        for lane in &self.lanes {
            svg.rect(
                "lane",
                Rect::new((self.x(lane) - size.0 / 2.0, self.top), size),
                4.0,
            );
        }
        svg.push(
            &format!(r#"<g class="heads" data-height="{}">"#, self.top),
            0.0,
        );
        for lane in &self.lanes {
            let (name, x, y) = (Text::new(lane, SMALL), round(self.x(lane)), self.top - 11.0);
            if self.is_slanted {
                svg.push(&format!(r#"<g transform="rotate(-38 {x} {y})">"#), 0.0);
                name.draw(svg, (x - 4.0, y), Anchor::Start);
                svg.close();
            } else {
                name.draw(svg, (x, y), Anchor::Middle);
            }
        }
        svg.close();
    }

    /// A bar for each unbroken run of steps in which `holds` names one lane.
    fn draw_spans(&self, svg: &mut Svg, class: &str, holds: impl Fn(&Thread) -> Option<&String>) {
        for (index, thread) in self.steps[0].threads.iter().enumerate() {
            let held: Vec<_> = self
                .steps
                .iter()
                .map(|step| holds(&step.threads[index]))
                .collect();
            let mut start = 0;
            for run in held.chunk_by(|a, b| a == b) {
                if let Some(lane) = run[0] {
                    let end = (start + run.len()).min(self.steps.len() - 1);
                    let width = (self.lane_width - 12.0).min(30.0);
                    let corner = (self.x(lane) - width / 2.0, self.y(start) - 8.0);
                    let size = (width, self.y(end) - self.y(start) + 16.0);
                    svg.rect(
                        &format!("{class} {}", self.hue(&thread.name)),
                        Rect::new(corner, size),
                        5.0,
                    );
                }
                start += run.len();
            }
        }
    }

    fn draw_step(&self, svg: &mut Svg, index: usize) -> Result<()> {
        let Step {
            entry,
            sentence,
            cause,
            threads,
        } = &self.steps[index];
        let (x, y) = self.point(index);
        let (hue, states) = (
            self.hue(&entry.thread),
            escape(&serde_json::to_string(threads)?),
        );
        let elapsed = entry.us - self.steps[0].entry.us;
        let data = format!(r#"data-us="{elapsed}" data-threads="{states}""#);
        svg.push(
            &format!(
                r#"<g class="step {hue}" {data}><title>{}</title>"#,
                escape(sentence)
            ),
            0.0,
        );
        svg.rect("row", Rect::new((0.0, y - ROW / 2.0), (WIDTH, ROW)), 4.0);

        if entry.event == Event::Steal && !entry.detail.is_empty() {
            let victim = (self.x(&entry.detail), y);
            let tip = (x - 5_f64.copysign(x - victim.0), y);
            svg.path("wire strong", &[victim, tip]);
            svg.head(victim, tip);
        } else if let Some(from) = cause
            .map(|cause| self.point(cause))
            .filter(|from| from.0 != x)
        {
            // Work waits on the edge of its new lane, clear of the bars in it.
            let side = |by: f64| x - by.copysign(x - from.0);
            let (edge, tip) = (side(self.lane_width / 2.0), (side(5.0), y));
            svg.path("wire link", &[from, (edge, from.1), (edge, y), tip]);
            svg.head((edge, y), tip);
        }
        match entry.event {
            Event::Park | Event::Yield | Event::Note => svg.circle("hollow", (x, y), 3.5),
            Event::Finish | Event::JobEnd => {
                svg.rect("solid", Rect::new((x - 3.5, y - 3.5), (7.0, 7.0)), 0.0)
            }
            _ => svg.circle("solid", (x, y), 3.5),
        }

        svg.open("number");
        Text::new(&(index + 1).to_string(), SMALL).draw(svg, (LEFT - 5.0, y), Anchor::End);
        svg.close();
        let start = LEFT + self.lanes.len() as f64 * self.lane_width + 6.0;
        shortened(&narration::label(entry), WIDTH - start - 4.0).draw(
            svg,
            (start, y),
            Anchor::Start,
        );
        svg.close();
        Ok(())
    }
}

/// `words` on one line, cut short if need be: the sentence has them in full.
fn shortened(words: &str, room: f64) -> Text {
    let mut kept = words.replace('\n', " ");
    let mut text = Text::new(&kept, SMALL);
    while text.width() > room && kept.pop().is_some() {
        text = Text::new(&format!("{}…", kept.trim_end()), SMALL);
    }
    text
}
