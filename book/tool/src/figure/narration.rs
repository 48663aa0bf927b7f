//! The words for each event of a trace. A virtual thread's name goes in curly
//! quotes, by which `theme/timeline.js` finds and colours it.

use ch03_virtual_threads::trace::{Entry, Event};

use super::story::{State, Thread};

/// The few words in the figure's margin.
pub(super) fn label(entry: &Entry) -> String {
    let predicate = match entry.event {
        Event::Spawn => " is spawned",
        Event::Mount => " mounts",
        Event::Yield => " yields",
        Event::Park => " parks",
        Event::Unpark => " is unparked",
        Event::Finish => " finishes",
        Event::Steal => " is stolen",
        Event::Register => " registers",
        Event::Ready => " has I/O ready",
        Event::Offload => " offloads",
        Event::JobStart => "’s job starts",
        Event::JobEnd => "’s job ends",
        Event::Pin => " is pinned",
        Event::Unpin => " is unpinned",
        Event::Note => return entry.detail.clone(),
    };
    format!("{}{predicate}", entry.thread)
}

/// Describes an event, given its thread as it was `before`, and the virtual
/// thread that was running on the event's lane, if one was.
pub(super) fn sentence(entry: &Entry, before: &Thread, running: Option<&str>) -> String {
    let Entry { lane, detail, .. } = entry;
    let thread = format!("“{}”", entry.thread);
    let actor = running.map_or(lane.clone(), |name| format!("“{name}”"));
    let aside = if detail.is_empty() {
        String::new()
    } else {
        format!(" ({detail})")
    };
    let carrier = before.carrier.as_deref().unwrap_or("its carrier");
    let mut sentence = match entry.event {
        Event::Spawn => format!("{actor} spawns {thread}{aside}, which waits in a run queue"),
        Event::Mount => format!("{lane} mounts {thread}{aside}{}", history(before, lane)),
        Event::Yield => format!("{thread} yields{aside}. It leaves {lane}, but stays runnable"),
        Event::Park => format!("{thread} parks{aside}. Its stack waits, and {lane} is free"),
        Event::Unpark => format!("{actor} unparks {thread}{aside}{}", waking(before, carrier)),
        Event::Finish => format!("{thread} finishes{aside}, and {lane} is free"),
        Event::Steal => format!("{lane} has run out of work, and steals {thread} from {detail}"),
        Event::Register => format!("{thread} would block, so it registers with the poller{aside}"),
        Event::Ready => format!("The kernel tells {lane} that {thread} can try again{aside}"),
        Event::Offload => format!("{thread} hands a blocking job to the compensator pool{aside}"),
        Event::JobStart => format!("{lane} takes the job{aside}, and blocks in place of {thread}"),
        Event::JobEnd => format!("{lane} completes the job for {thread}{aside}"),
        Event::Pin => format!("{thread} is pinned{aside}, so nothing else can run on {carrier}"),
        Event::Unpin => format!("{thread} is no longer pinned{aside}"),
        Event::Note if entry.thread.is_empty() => format!("{lane}: {detail}"),
        Event::Note if actor == thread => format!("{thread}: {detail}"),
        Event::Note => format!("{actor}, about {thread}: {detail}"),
    };
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

fn history(before: &Thread, lane: &str) -> String {
    match &before.last_carrier {
        None => " for the first time".into(),
        Some(last) if last != lane => format!(", which last ran on {last}: it has migrated"),
        // Nobody has unparked it since it parked, so somebody did just before.
        Some(_) if before.state == State::Parked => " again, since it had a permit".into(),
        Some(_) => ", which carries on from where it stopped".into(),
    }
}

fn waking(before: &Thread, carrier: &str) -> String {
    match before.state {
        State::Parked => ", which goes back into a run queue".into(),
        State::Pinned => format!(". It is pinned, so this wakes {carrier} itself"),
        State::Runnable | State::Mounted => ". It is not parked, so this leaves a permit".into(),
        State::Unborn | State::Finished => String::new(),
    }
}
