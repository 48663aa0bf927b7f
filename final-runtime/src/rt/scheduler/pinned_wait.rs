//! The first wait that a thread begins while it is pinned, for `test::assert_no_pinning`.
//!
//! The watchdog takes samples, so it misses short waits. Here the waiting thread tells of its wait
//! itself. It may be inside an allocator, so it allocates nothing.

use std::panic::Location;
use std::sync::OnceLock;

use crate::rt::continuation::Backtrace;
use crate::rt::task::{self, BlockerKind, ThreadId};
use crate::rt::tls;
use crate::util::critical::{self, Critical};

const MOST_CALLS: usize = 128;

/// It is empty unless the runtime has been asked to look for such waits.
#[derive(Default)]
pub(crate) struct FirstPinnedWait(OnceLock<Box<OnceLock<PinnedWait>>>);

pub(crate) struct PinnedWait {
    pub(crate) thread: ThreadId,
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) kind: BlockerKind,
    pub(crate) holds_c_lock: bool,
    /// Return addresses, and then zeroes.
    calls: [usize; MOST_CALLS],
}

impl FirstPinnedWait {
    pub(crate) fn look_for(&self) {
        self.0.get_or_init(Box::default);
    }

    pub(crate) fn is_looked_for(&self) -> bool {
        self.0.get().is_some()
    }

    pub(crate) fn get(&self) -> Option<&PinnedWait> {
        self.0.get()?.get()
    }
}

impl PinnedWait {
    pub(crate) fn backtrace(&self) -> Backtrace {
        Backtrace::new(self.calls.into_iter().take_while(|&at| at != 0).collect())
    }
}

/// The caller is about to block its OS thread. This does nothing unless that is a carrier.
pub(crate) fn note_pinned_wait(kind: BlockerKind) {
    super::with_current(|scheduler| {
        let Some(first) = scheduler.first_pinned_wait.0.get() else {
            return;
        };
        if critical::is_inside() || task::is_bound() {
            return;
        }
        // A second caller waits for the first on a futex, which would come back here.
        let _critical = Critical::enter();
        task::with_current(|me| {
            first.get_or_init(|| PinnedWait {
                thread: me.metadata.id,
                spawned_at: me.metadata.spawned_at,
                kind,
                holds_c_lock: tls::pins::holds_c_lock(),
                calls: own_calls(),
            });
        });
    });
}

fn own_calls() -> [usize; MOST_CALLS] {
    let stack = tls::mounted_stack().map(|it| it.frames).unwrap_or_default();
    let (mut calls, mut count) = ([0; MOST_CALLS], 0);
    let visit = |frame: &backtrace::Frame| {
        let is_own = stack.contains(&frame.sp().addr());
        if is_own {
            calls[count] = frame.ip().addr();
            count += 1;
        }
        is_own && count < MOST_CALLS
    };
    // SAFETY: the system's unwinder may be used by several threads at once.
    unsafe { backtrace::trace_unsynchronized(visit) };
    calls
}
