//! Replays a recorded trace, working out what each event means: a sentence for
//! it, the earlier event that led to it, and every thread's state after it.

use anyhow::{Context, Result, ensure};
use ch03_virtual_threads::trace::{Entry, Event};
use serde::Serialize;

use super::narration;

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
    pub(super) entry: Entry,
    pub(super) sentence: String,
    /// The earlier step that handed this one its work.
    pub(super) cause: Option<usize>,
    pub(super) threads: Vec<Thread>,
}

/// Reads the JSON lines of `trace`; a command may print prose round them.
pub(super) fn replay(trace: &str) -> Result<Vec<Step>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut threads: Vec<Thread> = Vec::new();
    for (number, line) in (1..).zip(trace.lines().filter(|line| line.starts_with('{'))) {
        let entry: Entry = serde_json::from_str(line).with_context(|| format!("event {number}"))?;
        let in_order = entries.last().is_none_or(|last| last.us <= entry.us);
        ensure!(in_order, "event {number} is earlier than the one before it");
        let is_new = threads.iter().all(|thread| thread.name != entry.thread);
        // Notes and unparks may concern an OS thread, which has no state to show.
        if is_new && !matches!(entry.event, Event::Note | Event::Unpark) {
            ensure!(!entry.thread.is_empty(), "event {number} names no thread");
            threads.push(Thread {
                name: entry.thread.clone(),
                ..Thread::default()
            });
        }
        entries.push(entry);
    }
    ensure!(!entries.is_empty(), "the output holds no trace events");

    let mut steps: Vec<Step> = Vec::new();
    for (number, entry) in (1..).zip(entries) {
        if entry.event == Event::Mount {
            let clash = threads.iter().find(|other| match &other.carrier {
                Some(carrier) => *carrier == entry.lane || other.name == entry.thread,
                None => false,
            });
            let clash = clash.map_or("", |thread| &thread.name);
            ensure!(
                clash.is_empty(),
                "event {number} is a mount, but {clash} is still mounted"
            );
        }
        let mounted_here = |thread: &&Thread| thread.carrier.as_ref() == Some(&entry.lane);
        let actor = threads
            .iter()
            .find(mounted_here)
            .map(|thread| thread.name.clone());
        let mut nobody = Thread::default();
        let thread = threads
            .iter_mut()
            .find(|thread| thread.name == entry.thread);
        let thread = thread.unwrap_or(&mut nobody);
        let sentence = narration::sentence(&entry, thread, actor.as_deref());
        thread.apply(&entry);
        let cause = cause(&entry, &steps);
        steps.push(Step {
            entry,
            sentence,
            cause,
            threads: threads.clone(),
        });
    }
    Ok(steps)
}

impl Thread {
    fn apply(&mut self, entry: &Entry) {
        let lane = &entry.lane;
        match entry.event {
            Event::Spawn | Event::Yield => self.unmount(State::Runnable, "in a run queue"),
            Event::Unpark if self.state == State::Parked => {
                self.unmount(State::Runnable, "in a run queue")
            }
            Event::Steal => self.unmount(State::Runnable, &format!("taken by {lane}")),
            Event::Park => self.unmount(State::Parked, self.awaits),
            Event::Finish => self.unmount(State::Finished, ""),
            Event::Mount => {
                (self.state, self.place) = (State::Mounted, format!("on {lane}"));
                (self.carrier, self.awaits) = (Some(lane.clone()), "");
                self.last_carrier = Some(lane.clone());
            }
            // A watchdog may report a pin, so the event's lane need not be the carrier.
            Event::Pin | Event::Unpin => {
                if let Some(carrier) = &self.carrier {
                    (self.state, self.place) = match entry.event {
                        Event::Pin => (State::Pinned, format!("to {carrier}")),
                        _ => (State::Mounted, format!("on {carrier}")),
                    };
                }
            }
            Event::Register => self.awaits = "on the poller",
            Event::Offload => self.awaits = "on its job",
            Event::JobStart => self.job = Some(lane.clone()),
            Event::JobEnd => self.job = None,
            Event::Unpark | Event::Ready | Event::Note => {}
        }
    }

    fn unmount(&mut self, state: State, place: &str) {
        (self.state, self.place, self.carrier) = (state, place.into(), None);
    }
}

fn cause(entry: &Entry, earlier: &[Step]) -> Option<usize> {
    let causes: &[Event] = match entry.event {
        Event::Mount | Event::Steal => &[Event::Spawn, Event::Unpark, Event::Yield, Event::Steal],
        Event::Ready => &[Event::Register],
        Event::JobStart => &[Event::Offload],
        _ => return None,
    };
    let led_here =
        |step: &Step| step.entry.thread == entry.thread && causes.contains(&step.entry.event);
    earlier.iter().rposition(led_here)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Replays events written as `lane thread event`, separated by commas.
    fn story(events: &str) -> Result<Vec<Step>> {
        let lines = events.split(", ").enumerate().map(|(us, event)| {
            let words: Vec<_> = event.split(' ').collect();
            let (lane, thread, event) = (words[0], words[1], words[2]);
            json!({"us": us, "lane": lane, "thread": thread, "event": event, "detail": ""})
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
