//! The runs of one job, and what they come to.

use race_rules::{Job, Workload};

use crate::contestant::Contestant;
use crate::run::Figures;

pub(crate) const SECONDS: &str = "seconds";
/// The one metric of which more is better.
const THROUGHPUT: &str = "requests_per_cpu_s";

/// One contestant's runs of a job.
pub(crate) struct Entry {
    pub(crate) contestant: Contestant,
    /// The runs so far, or why there will be no result: `missing: …` or `failed: …`.
    pub(crate) runs: Result<Vec<Figures>, String>,
}

pub(crate) struct Summary {
    pub(crate) runs: usize,
    pub(crate) min: f64,
    pub(crate) median: f64,
    pub(crate) max: f64,
}

impl Entry {
    pub(crate) fn summary(&self, metric: &str) -> Option<Summary> {
        let runs = self.runs.as_ref().ok()?;
        let mut values: Vec<_> = runs.iter().map(|run| run[metric]).collect();
        values.sort_by(f64::total_cmp);
        let runs = values.len();
        Some(Summary {
            runs,
            min: *values.first()?,
            median: values[(runs - 1) / 2].midpoint(values[runs / 2]),
            max: values[runs - 1],
        })
    }

    pub(crate) fn median(&self, metric: &str) -> Option<f64> {
        Some(self.summary(metric)?.median)
    }

    /// The median, turned so that less is better.
    fn cost(&self, metric: &str) -> Option<f64> {
        let median = self.median(metric)?;
        Some(if metric == THROUGHPUT {
            median.recip()
        } else {
            median
        })
    }
}

/// A job and its entries, of which ours is the first.
pub(crate) struct Row {
    pub(crate) job: Job,
    pub(crate) entries: Vec<Entry>,
}

impl Row {
    pub(crate) fn metrics(&self) -> &'static [&'static str] {
        match self.job.workload {
            Workload::Http100 | Workload::Http10k => &[THROUGHPUT, "p99_us"],
            Workload::WakeIdle | Workload::WakeLoaded => &["p50_us", "p99_us"],
            _ => &[SECONDS],
        }
    }

    /// How many times better than `other` ours did.
    pub(crate) fn ratio(&self, other: &Entry, metric: &str) -> Option<f64> {
        Some(other.cost(metric)? / self.entries[0].cost(metric)?)
    }

    pub(crate) fn best_peer(&self, metric: &str) -> Option<&Entry> {
        let peers = self
            .entries
            .iter()
            .filter(|entry| entry.contestant.is_peer());
        let costs = peers.filter_map(|entry| Some((entry, entry.cost(metric)?)));
        Some(costs.min_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// Whether `entry` is a peer so far behind the best that more runs would not matter.
    pub(crate) fn is_outrun(&self, entry: &Entry) -> bool {
        let best = self
            .best_peer(SECONDS)
            .and_then(|best| best.median(SECONDS));
        let times = entry.summary(SECONDS).zip(best);
        self.job.workload.is_timed()
            && entry.contestant.is_peer()
            && times.is_some_and(|(own, best)| own.min > 3.0 * best)
    }
}
