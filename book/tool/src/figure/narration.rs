//! The words for each event of a trace. A virtual thread's name goes in curly
//! quotes, by which `theme/timeline.js` finds and colours it.

use super::story::{Event, Kind, State, Thread};

/// What follows the thread's name in the figure's margin.
pub(super) fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Spawn => "is spawned",
        Kind::Mount => "mounts",
        Kind::Yield => "yields",
        Kind::Park => "parks",
        Kind::Unpark => "is unparked",
        Kind::Finish => "finishes",
        Kind::Steal => "is stolen",
        Kind::Register => "registers",
        Kind::Ready => "has I/O ready",
        Kind::Offload => "offloads",
        Kind::JobStart => "job starts",
        Kind::JobEnd => "job ends",
        Kind::Pin => "is pinned",
        Kind::Unpin => "is unpinned",
        Kind::Note => "",
    }
}

/// Describes an event, given its thread as it was `before`, and the virtual
/// thread that was running on the event's lane, if one was.
pub(super) fn sentence(event: &Event, before: &Thread, running: Option<&str>) -> String {
    let Event { lane, detail, .. } = event;
    let thread = format!("“{}”", event.thread);
    let actor = running.map_or(lane.clone(), |name| format!("“{name}”"));
    let aside = if detail.is_empty() {
        String::new()
    } else {
        format!(" ({detail})")
    };
    let carrier = before.carrier.as_deref().unwrap_or("its carrier");
    let mut sentence = match event.kind {
        Kind::Spawn => format!("{actor} spawns {thread}{aside}, which waits in a run queue"),
        Kind::Mount => format!("{lane} mounts {thread}{aside}{}", history(before, lane)),
        Kind::Yield => format!("{thread} yields{aside}. It leaves {lane}, but stays runnable"),
        Kind::Park => format!("{thread} parks{aside}. Its stack waits, and {lane} is free"),
        Kind::Unpark => format!("{actor} unparks {thread}{aside}{}", waking(before, carrier)),
        Kind::Finish => format!("{thread} finishes{aside}, and {lane} is free"),
        Kind::Steal => format!("{lane} has run out of work, and steals {thread} from {detail}"),
        Kind::Register => format!("{thread} would block, so it registers with the poller{aside}"),
        Kind::Ready => format!("The kernel tells {lane} that {thread} can try again{aside}"),
        Kind::Offload => format!("{thread} hands a blocking job to the compensator pool{aside}"),
        Kind::JobStart => format!("{lane} takes the job{aside}, and blocks in place of {thread}"),
        Kind::JobEnd => format!("{lane} completes the job for {thread}{aside}"),
        Kind::Pin => format!("{thread} is pinned{aside}, so nothing else can run on {carrier}"),
        Kind::Unpin => format!("{thread} is no longer pinned{aside}"),
        Kind::Note if event.thread.is_empty() => format!("{lane}: {detail}"),
        Kind::Note if actor == thread => format!("{thread}: {detail}"),
        Kind::Note => format!("{actor}, about {thread}: {detail}"),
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
