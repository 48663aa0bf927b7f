//! Replays a recorded trace, working out what each event means: a sentence for
//! it, the earlier event that led to it, and every thread's state after it.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::narration;

/// One line of a trace.
#[derive(Deserialize)]
pub(super) struct Event {
    pub(super) us: u64,
    /// The OS thread on which it happened.
    pub(super) lane: String,
    /// The virtual thread that it concerns; empty if none.
    #[serde(default)]
    pub(super) thread: String,
    #[serde(rename = "event")]
    pub(super) kind: Kind,
    #[serde(default)]
    pub(super) detail: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Spawn,
    Mount,
    Yield,
    Park,
    Unpark,
    Finish,
    Steal,
    Register,
    Ready,
    Offload,
    JobStart,
    JobEnd,
    Pin,
    Unpin,
    Note,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    #[default]
    Unborn,
    Runnable,
    Mounted,
    Parked,
    Pinned,
    Finished,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Thread {
    pub(super) name: String,
    pub(super) state: State,
    /// Where it runs or what it waits for, as a phrase that follows the state.
    place: String,
    #[serde(skip)]
    pub(super) carrier: Option<String>,
    /// The carrier of its latest mount, even if that has ended.
    #[serde(skip)]
    pub(super) last_carrier: Option<String>,
    /// The compensator that is running its job.
    #[serde(skip)]
    pub(super) job: Option<String>,
    #[serde(skip)]
    awaits: &'static str,
}

pub(super) struct Step {
    pub(super) event: Event,
    /// A few words that follow the thread's name in the figure.
    pub(super) verb: &'static str,
    pub(super) sentence: String,
    /// The earlier step that handed this one its work.
    pub(super) cause: Option<usize>,
    pub(super) threads: Vec<Thread>,
}

/// Reads the JSON lines of `trace`; a command may print prose round them.
pub(super) fn replay(trace: &str) -> Result<Vec<Step>> {
    let mut events: Vec<Event> = Vec::new();
    let mut threads: Vec<Thread> = Vec::new();
    for (number, line) in (1..).zip(trace.lines().filter(|line| line.starts_with('{'))) {
        let event: Event = serde_json::from_str(line).with_context(|| format!("event {number}"))?;
        let in_order = events.last().is_none_or(|last| last.us <= event.us);
        ensure!(in_order, "event {number} is earlier than the one before it");
        let is_new = threads.iter().all(|thread| thread.name != event.thread);
        // Notes and unparks may concern an OS thread, which has no state to show.
        if is_new && !matches!(event.kind, Kind::Note | Kind::Unpark) {
            ensure!(!event.thread.is_empty(), "event {number} names no thread");
            threads.push(Thread {
                name: event.thread.clone(),
                ..Thread::default()
            });
        }
        events.push(event);
    }
    ensure!(!events.is_empty(), "the output holds no trace events");

    let mut steps: Vec<Step> = Vec::new();
    for (number, event) in (1..).zip(events) {
        if event.kind == Kind::Mount {
            let clash = threads.iter().find(|other| match &other.carrier {
                Some(carrier) => *carrier == event.lane || other.name == event.thread,
                None => false,
            });
            let clash = clash.map_or("", |thread| &thread.name);
            ensure!(
                clash.is_empty(),
                "event {number} is a mount, but {clash} is still mounted"
            );
        }
        let mounted_here = |thread: &&Thread| thread.carrier.as_ref() == Some(&event.lane);
        let actor = threads
            .iter()
            .find(mounted_here)
            .map(|thread| thread.name.clone());
        let mut nobody = Thread::default();
        let thread = threads
            .iter_mut()
            .find(|thread| thread.name == event.thread);
        let thread = thread.unwrap_or(&mut nobody);
        let verb = narration::verb(event.kind);
        let sentence = narration::sentence(&event, thread, actor.as_deref());
        thread.apply(&event);
        let cause = cause(&event, &steps);
        steps.push(Step {
            event,
            verb,
            sentence,
            cause,
            threads: threads.clone(),
        });
    }
    Ok(steps)
}

impl Thread {
    fn apply(&mut self, event: &Event) {
        let lane = &event.lane;
        match event.kind {
            Kind::Spawn | Kind::Yield => self.unmount(State::Runnable, "in a run queue"),
            Kind::Unpark if self.state == State::Parked => {
                self.unmount(State::Runnable, "in a run queue")
            }
            Kind::Steal => self.unmount(State::Runnable, &format!("taken by {lane}")),
            Kind::Park => self.unmount(State::Parked, self.awaits),
            Kind::Finish => self.unmount(State::Finished, ""),
            Kind::Mount => {
                (self.state, self.place) = (State::Mounted, format!("on {lane}"));
                (self.carrier, self.awaits) = (Some(lane.clone()), "");
                self.last_carrier = Some(lane.clone());
            }
            // A watchdog may report a pin, so the event's lane need not be the carrier.
            Kind::Pin | Kind::Unpin => {
                if let Some(carrier) = &self.carrier {
                    (self.state, self.place) = match event.kind {
                        Kind::Pin => (State::Pinned, format!("to {carrier}")),
                        _ => (State::Mounted, format!("on {carrier}")),
                    };
                }
            }
            Kind::Register => self.awaits = "on the poller",
            Kind::Offload => self.awaits = "on its job",
            Kind::JobStart => self.job = Some(lane.clone()),
            Kind::JobEnd => self.job = None,
            Kind::Unpark | Kind::Ready | Kind::Note => {}
        }
    }

    fn unmount(&mut self, state: State, place: &str) {
        (self.state, self.place, self.carrier) = (state, place.into(), None);
    }
}

fn cause(event: &Event, earlier: &[Step]) -> Option<usize> {
    let causes: &[Kind] = match event.kind {
        Kind::Mount | Kind::Steal => &[Kind::Spawn, Kind::Unpark, Kind::Yield, Kind::Steal],
        Kind::Ready => &[Kind::Register],
        Kind::JobStart => &[Kind::Offload],
        _ => return None,
    };
    let led_here =
        |step: &Step| step.event.thread == event.thread && causes.contains(&step.event.kind);
    earlier.iter().rposition(led_here)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replays events written as `lane thread event`, separated by commas.
    fn story(events: &str) -> Result<Vec<Step>> {
        let lines = events.split(", ").enumerate().map(|(us, event)| {
            let words: Vec<_> = event.split(' ').collect();
            serde_json::json!({"us": us, "lane": words[0], "thread": words[1], "event": words[2]})
        });
        replay(&lines.map(|line| format!("{line}\n")).collect::<String>())
    }

    fn states(events: &str) -> Vec<String> {
        let show = |step: &Step| serde_json::to_value(&step.threads[0]).unwrap();
        let threads = story(events).unwrap().iter().map(show).collect::<Vec<_>>();
        threads
            .iter()
            .map(|t| format!("{} {}", t["state"], t["place"]).replace('"', ""))
            .collect()
    }

    #[test]
    fn an_unpark_wakes_only_a_parked_thread() {
        let seen = states("c a mount, p a unpark, c a register, c a park, p a unpark");
        assert_eq!(seen[1], "mounted on c");
        assert_eq!(
            seen[3..],
            ["parked on the poller", "runnable in a run queue"]
        );
    }

    #[test]
    fn a_pin_holds_the_carrier_whoever_reports_it() {
        let seen = states("c a mount, watchdog a pin, c a unpin");
        assert_eq!(seen[1..], ["pinned to c", "mounted on c"]);
    }

    #[test]
    fn a_mount_is_caused_by_its_own_threads_latest_wake_up() {
        let steps =
            story("m a spawn, c a mount, c a park, p a unpark, m b spawn, c a mount").unwrap();
        let causes: Vec<_> = steps.iter().map(|step| step.cause).collect();
        assert_eq!(causes, [None, Some(0), None, None, None, Some(3)]);
    }

    #[test]
    fn sentences_say_who_acted_and_what_came_before() {
        let events = "c a mount, c a park, c b mount, c a unpark, d a mount, d a pin, t a unpark";
        let steps = story(events).unwrap();
        assert!(steps[0].sentence.contains("for the first time"));
        assert!(steps[3].sentence.starts_with("“b” unparks “a”"));
        assert!(steps[4].sentence.contains("last ran on c"));
        assert!(steps[6].sentence.contains("wakes d itself"));
    }

    #[test]
    fn impossible_traces_are_refused() {
        for events in [
            "c a mount, c b mount",
            "c a mount, d a mount",
            "c a levitate",
        ] {
            assert!(story(events).is_err(), "{events}");
        }
    }
}
