//! A dump for people.

use std::collections::BTreeMap;
use std::fmt;

use super::{Dump, ThreadInfo};
use crate::diagnostics::Backtrace;

/// Cycles come first, then the tree of scopes, then groups of threads with the same state
/// and backtrace: the pinned first, and among the parked, the rarest. `{:#}` shows
/// [all frames](Backtrace::all_frames) of each backtrace.
impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "virtual threads: {}", self.threads.len())?;
        for cycle in &self.cycles {
            let ids = cycle
                .iter()
                .chain(cycle.first())
                .map(|id| format!("#{}", id.as_u64()));
            writeln!(
                f,
                "deadlock: {}",
                ids.collect::<Vec<_>>().join(" waits for ")
            )?;
        }
        super::scopes::write_tree(self, f)?;

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for thread in &self.threads {
            let key = (
                thread.state,
                thread.backtrace.as_ref().map(Backtrace::identity),
            );
            groups.entry(key).or_default().push(thread);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (group[0].state, group.len(), group[0].id.as_u64()));
        for group in groups {
            writeln!(f, "\n{} {}:", group.len(), group[0].state.name())?;
            group
                .iter()
                .try_for_each(|thread| writeln!(f, "  {thread}"))?;
            if let Some(backtrace) = &group[0].backtrace {
                fmt::Display::fmt(backtrace, f)?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

/// One line, without the backtrace.
impl fmt::Display for ThreadInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}{}", self.id.as_u64(), Quoted(self.name.as_ref()))?;
        self.carrier
            .iter()
            .try_for_each(|carrier| write!(f, " on carrier {carrier}"))?;
        write!(f, ", spawned {:?} ago at {}", self.age, self.spawned_at)?;
        self.parent
            .iter()
            .try_for_each(|parent| write!(f, " by #{}", parent.as_u64()))?;
        let Some(waiting) = &self.waiting else {
            return Ok(());
        };
        write!(f, ", in {}", waiting.on)?;
        waiting
            .target
            .iter()
            .try_for_each(|target| write!(f, " {target}"))?;
        let relation = if waiting.target.is_some() {
            "held by"
        } else {
            "of"
        };
        waiting
            .thread
            .iter()
            .try_for_each(|id| write!(f, " {relation} #{}", id.as_u64()))?;
        write!(f, " for {:?}", waiting.duration)
    }
}

/// A space and a name in quotes, if there is a name. Whatever it holds, it stays on its line.
pub(super) struct Quoted<'a>(pub(super) Option<&'a String>);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .map_or(Ok(()), |name| write!(f, " '{}'", name.escape_debug()))
    }
}
