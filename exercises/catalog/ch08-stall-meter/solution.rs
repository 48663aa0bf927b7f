//! Turns a watchdog's samples into reports.

use std::time::Duration;

use super::given::{Report, Sample};

/// Follows the mounts of a set of carriers.
#[derive(Default)]
pub struct StallMeter {
    threshold: Duration,
    longest_gap: Duration,
    // HOLE: what must it remember between looks?
    last_look: Duration,
    mounts: Vec<Option<Mount>>,
    //|
    // END
}
// FAULT

#[derive(Clone, Copy)]
struct Mount {
    number: u64,
    age: Duration,
    reported: Option<Duration>,
}
// END

impl StallMeter {
    /// A meter that has seen nothing yet. `threshold` is more than zero.
    pub fn new(threshold: Duration, longest_gap: Duration) -> Self {
        Self {
            threshold,
            longest_gap,
            ..Self::default()
        }
    }

    /// Takes in one look at every carrier. `now` never goes backwards.
    pub fn look(&mut self, now: Duration, carriers: &[Sample]) -> Vec<Report> {
        // HOLE: age the mounts, and report
        let gap = (now - self.last_look).min(self.longest_gap);
        self.last_look = now;
        self.mounts.resize(carriers.len(), None);

        let mut reports = Vec::new();
        for (carrier, (known, sample)) in self.mounts.iter_mut().zip(carriers).enumerate() {
            match known {
                Some(mount) if sample.busy && mount.number == sample.mounts => {
                    mount.age += gap;
                    if mount.age >= mount.reported.map_or(self.threshold, |age| age * 2) {
                        mount.reported = Some(mount.age);
                        reports.push(Report::Stuck(carrier, mount.age));
                    }
                }
                _ => {
                    if let Some(ended) = known.filter(|mount| mount.reported.is_some()) {
                        reports.push(Report::Freed(carrier, ended.age));
                    }
                    let new = Mount {
                        number: sample.mounts,
                        age: Duration::ZERO,
                        reported: None,
                    };
                    *known = sample.busy.then_some(new);
                }
            }
        }
        reports
        // END
    }
}
