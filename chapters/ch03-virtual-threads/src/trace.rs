//! A recorder of what the runtime does. The book's timelines are drawn from it.

// ANCHOR: recorder
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use serde::{Deserialize, Serialize};

/// Something that happens to a thread. Later chapters record the later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// It was created.
    Spawn,
    /// It got a carrier, and has it until its next yield, park or finish.
    Mount,
    /// It left its carrier, still runnable.
    Yield,
    /// It left its carrier, to wait.
    Park,
    /// It was given the permit.
    Unpark,
    /// Its body returned.
    Finish,
    /// It was taken from the queue of the carrier named in the detail.
    Steal,
    /// It asked the poller to wake it.
    Register,
    /// The poller saw what it was waiting for.
    Ready,
    /// It handed a job to the compensator pool.
    Offload,
    /// Its job began.
    JobStart,
    /// Its job ended.
    JobEnd,
    /// It began to wait without leaving its carrier.
    Pin,
    /// That wait ended.
    Unpin,
    /// Free text.
    Note,
}

/// One line of a trace. It displays as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The microseconds since the recording began.
    pub us: u128,
    /// The OS thread on which it happened.
    pub lane: String,
    /// The thread to which it happened.
    pub thread: String,
    /// What happened.
    pub event: Event,
    /// Anything more there is to say.
    pub detail: String,
}

static RECORDING: AtomicBool = AtomicBool::new(false);
static LOG: Mutex<Option<(Instant, Vec<Entry>)>> = Mutex::new(None);

/// Notes an event, if a recording is under way.
#[inline(never)] // It reads a thread-local.
pub fn record(thread: &str, event: Event, detail: &str) {
    if RECORDING.load(Relaxed)
        && let Some((start, entries)) = &mut *LOG.lock().unwrap()
    {
        entries.push(Entry {
            // Read under the lock, so that entries are in time order.
            us: start.elapsed().as_micros(),
            lane: std::thread::current().name().unwrap_or("os").to_owned(),
            thread: thread.to_owned(),
            event,
            detail: detail.to_owned(),
        });
    }
}

/// Records the whole process while `scene` runs. Recordings take turns, and so must
/// not be nested.
pub fn capture(scene: impl FnOnce()) -> Vec<Entry> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap();
    *LOG.lock().unwrap() = Some((Instant::now(), Vec::new()));
    RECORDING.store(true, Relaxed);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(scene));
    RECORDING.store(false, Relaxed);
    let (_, entries) = LOG.lock().unwrap().take().expect("set above");
    drop(turn);
    outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload));
    entries
}

/// Records `scene`, and prints the trace as JSON lines.
pub fn print(scene: impl FnOnce()) {
    capture(scene).iter().for_each(|entry| println!("{entry}"));
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
// ANCHOR_END: recorder
