//! The resident memory between rounds, which must level off in a long run.

use std::fmt;
use std::time::Duration;

/// In a shorter run, the allocator is still finding its level.
const LONG_RUN: Duration = Duration::from_secs(120);

/// How much a later quarter of a long run may take above an earlier one, in bytes.
const MEMORY_TOLERANCE: usize = 4 << 20;

/// The resident memory after each round.
pub(crate) struct MemoryLog(Vec<Bytes>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bytes(usize);

impl MemoryLog {
    pub(crate) fn start() -> Self {
        // Left to itself, glibc raises this whenever it frees a larger block than before. Every
        // arena then keeps more free pages, which passes for a leak. Setting it stops that.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: the call takes no pointer.
        assert!(unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 10) } == 1);
        Self(Vec::new())
    }

    pub(crate) fn sample(&mut self) -> Bytes {
        let resident = Bytes(memory_stats::memory_stats().unwrap().physical_mem);
        self.0.push(resident);
        resident
    }

    /// Compares the last quarter of a long run with the second. The first is its warm-up.
    pub(crate) fn assert_flat(mut self, duration: Duration) {
        let quarter = self.0.len() / 4;
        if duration < LONG_RUN || quarter == 0 {
            return;
        }
        let [first, second, third, last] = [0, 1, 2, 3].map(|index| {
            let samples = &mut self.0[index * quarter..][..quarter];
            *samples.select_nth_unstable(quarter / 2).1
        });
        println!("median resident memory by quarter: {first}, {second}, {third}, {last}");
        assert!(last.0 <= second.0 + MEMORY_TOLERANCE, "memory grows");
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} MiB", self.0 as f64 / f64::from(1 << 20))
    }
}
