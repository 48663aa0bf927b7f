//! Finding threads that wait for each other.

use super::ThreadInfo;
use crate::ThreadId;

/// The thread that `thread` joins, or whose mutex it wants.
pub(super) fn awaited(thread: &ThreadInfo) -> Option<ThreadId> {
    thread.waiting.as_ref()?.thread
}

/// The cycles, as indices into `threads`, which is sorted by id.
///
/// A thread waits for one other at most, so it is enough to follow each trail until it
/// ends or meets a thread that has been visited.
pub(super) fn find(threads: &[ThreadInfo]) -> Vec<Vec<usize>> {
    let next = |index: usize| {
        let id = awaited(&threads[index])?.as_u64();
        threads
            .binary_search_by_key(&id, |thread| thread.id.as_u64())
            .ok()
    };
    let mut visited = vec![false; threads.len()];
    let mut cycles = Vec::new();
    for start in 0..threads.len() {
        let (mut trail, mut at) = (Vec::new(), Some(start));
        while let Some(index) = at.filter(|&index| !visited[index]) {
            visited[index] = true;
            trail.push(index);
            at = next(index);
        }
        if let Some(first) = trail.iter().position(|&index| Some(index) == at) {
            cycles.push(trail.split_off(first));
        }
    }
    cycles
}
