//! Settings: from the builder, else the environment, else the defaults.

use std::fmt::Debug;
use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::rt::scheduler::Config;
use crate::rt::stack::{Guard, MAX_STACK_SIZE, MIN_STACK_SIZE};
use crate::rt::tls::{self, Support};
use crate::rt::watchdog::{self, PinnedHandler, TracePinned};
use crate::util::environment::{from_env, invalid};

/// It is std's.
const DEFAULT_STACK_SIZE: usize = 2 << 20;
const DEFAULT_MAX_COMPENSATORS: usize = 512;
const DEFAULT_MAX_CARRIERS: usize = 256;
const DEFAULT_PINNED_THRESHOLD: Duration = Duration::from_millis(20);
const PINNED_THRESHOLDS: RangeInclusive<Duration> =
    Duration::from_millis(1)..=Duration::from_secs(3600);
const CARRIERS: RangeInclusive<usize> = 1..=4096;
const STACK_SIZES: RangeInclusive<usize> = MIN_STACK_SIZE..=MAX_STACK_SIZE;
const POSITIVE: RangeInclusive<usize> = 1..=usize::MAX;

/// What the program has asked for.
#[derive(Clone, Debug, Default)]
pub(super) struct Choices {
    pub(super) parallelism: Option<usize>,
    pub(super) stack_size: Option<usize>,
    pub(super) max_threads: Option<usize>,
    pub(super) max_carriers: Option<usize>,
    pub(super) max_compensators: Option<usize>,
    pub(super) pinned_threshold: Option<Duration>,
    pub(super) trace_pinned: Option<TracePinned>,
    pub(super) on_pinned: Option<PinnedHandler>,
}

impl Choices {
    pub(super) fn for_scheduler(&self) -> io::Result<Config> {
        let parallelism = match chosen("parallelism", self.parallelism, CARRIERS)? {
            Some(count) => count,
            None => from_env("VT_PARALLELISM", "a number from 1 to 4096", |text| {
                text.parse().ok().filter(|count| CARRIERS.contains(count))
            })?
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
        };
        let stack_size = match chosen("stack_size", self.stack_size, STACK_SIZES)? {
            Some(size) => size,
            None => from_env(
                "VT_STACK_SIZE",
                "a size from 32K to 1G, such as 512K",
                |text| parse_size(text).filter(|size| STACK_SIZES.contains(size)),
            )?
            .unwrap_or_else(stack_size_of_std),
        };
        let guard = from_env(
            "VT_STACK_GUARD",
            "`auto` or `mprotect`",
            |text| match text {
                "auto" => Some(None),
                "mprotect" => Some(Some(Guard::Protect)),
                _ => None,
            },
        )?;
        Ok(Config {
            max_carriers: chosen(
                "max_carriers",
                self.max_carriers,
                parallelism..=*CARRIERS.end(),
            )?
            .unwrap_or(DEFAULT_MAX_CARRIERS.max(parallelism)),
            parallelism,
            stack_size,
            stack_guard: guard.flatten().map_or_else(Guard::best, Ok)?,
            max_threads: chosen("max_threads", self.max_threads, POSITIVE)?,
            max_compensators: chosen("max_compensators", self.max_compensators, POSITIVE)?
                .unwrap_or(DEFAULT_MAX_COMPENSATORS),
            support: support()?,
        })
    }

    pub(super) fn for_watchdog(&self) -> io::Result<watchdog::Settings> {
        let trace_pinned = match self.trace_pinned {
            Some(level) => level,
            None => from_env(
                "VT_TRACE_PINNED",
                "`off`, `short` or `full`",
                TracePinned::parse,
            )?
            .unwrap_or_default(),
        };
        Ok(watchdog::Settings {
            trace_pinned,
            on_pinned: self.on_pinned.clone(),
            pinned_threshold: chosen("pinned_threshold", self.pinned_threshold, PINNED_THRESHOLDS)?
                .unwrap_or(DEFAULT_PINNED_THRESHOLD),
        })
    }
}

/// As std does, this ignores a `RUST_MIN_STACK` that is not a number, and raises one that is small.
fn stack_size_of_std() -> usize {
    let size = std::env::var("RUST_MIN_STACK")
        .ok()
        .and_then(|text| text.parse().ok());
    size.unwrap_or(DEFAULT_STACK_SIZE)
        .clamp(MIN_STACK_SIZE, MAX_STACK_SIZE)
}

fn support() -> io::Result<Support> {
    let is_forced = from_env("VT_BOUND", "`0` or `1`", |text| match text {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    })?;
    if is_forced == Some(true) {
        Ok(Support::None("VT_BOUND=1 is set"))
    } else {
        tls::self_test()
    }
}

fn chosen<T: PartialOrd + Debug>(
    name: &str,
    value: Option<T>,
    allowed: RangeInclusive<T>,
) -> io::Result<Option<T>> {
    match (value, allowed.start(), allowed.end()) {
        (Some(value), least, _) if value < *least => {
            Err(invalid(name, value, &format!("{least:?} or more")))
        }
        (Some(value), _, most) if value > *most => {
            Err(invalid(name, value, &format!("{most:?} or less")))
        }
        (value, ..) => Ok(value),
    }
}

/// Bytes, or a multiple of a power of 1024: `65536`, `64k`, `1 mb`, `1gib`.
fn parse_size(text: &str) -> Option<usize> {
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let unit: usize = match unit.trim_start() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return None,
    };
    unit.checked_mul(digits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_binary_units() {
        let sizes = ["65536", "64k", "1 mb", "1gib"].map(parse_size);
        assert_eq!(sizes, [1 << 16, 1 << 16, 1 << 20, 1 << 30].map(Some));
        let nonsense = ["k", "-1", "1.5m", "1t", "99999999999999g"].map(parse_size);
        assert_eq!(nonsense, [None; 5]);
    }
}
