//! The contestants: what each enters, and how it differs.

use race_rules::Workload;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Contestant {
    Ours,
    Tokio,
    May,
    Go,
    Jdk,
    /// Bare event loops: a floor for `echo`, and never its best peer.
    Mio,
}

use Contestant::*;

impl Contestant {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn is_peer(self) -> bool {
        !matches!(self, Ours | Mio)
    }

    pub(crate) fn enters(self, workload: Workload) -> bool {
        match self {
            Ours | Tokio => true,
            Jdk => workload.is_timed(),
            // Neither has a call that offloads a closure.
            May | Go => workload.is_timed() && workload != Workload::Blocking,
            Mio => workload == Workload::Echo,
        }
    }

    /// How its version of `workload` differs in meaning from ours.
    pub(crate) fn caveat(self, workload: Workload) -> Option<&'static str> {
        use Workload::*;
        Some(match (self, workload) {
            (May, PingPong | FanIn) => "unbounded channel: senders never wait",
            (May, Files) => "std::fs, which would block the worker on a cache miss",
            (Tokio, FanIn) => "recv_many, so up to 128 more messages are in flight",
            (Tokio, Mutex) => "std's Mutex: blocks the worker, cannot be held across a wait",
            (Tokio, Sleep) => "rounds deadlines up to a millisecond",
            (Go, Spawn | Skynet) => "one WaitGroup for a batch, not a join for each",
            (Jdk, Blocking) => "a cached pool of platform threads",
            (Jdk, Files) => "would block the carrier on a cache miss",
            (Mio, Echo) => "no runtime; both ends of a connection share a loop",
            _ => return None,
        })
    }
}
