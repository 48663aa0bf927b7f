//! One thread's turn on a carrier: start it or thaw it, mount it, and deal with it afterwards.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::caches::StackCache;
use super::compact::ThreadRunStack;
use super::local::{Local, Suspend, schedule};
use super::queue::Entry;
use super::replacement::AfterMount;
use super::{EventKind, Scheduler};
use crate::rt::continuation::{StackRef, Status};
use crate::rt::task::{Kind, Runnable, TimerKey};
use crate::rt::tls::Block;
use crate::time::CoarseInstant;

/// What a turn leaves for the carrier's loop to do.
pub(super) struct Turn {
    pub(super) yielded: Option<Runnable>,
    pub(super) after: AfterMount,
}

impl Turn {
    const NOT_MOUNTED: Self = Self {
        yielded: None,
        after: AfterMount::StillServing,
    };
}

impl Local<'_> {
    // ANCHOR: turn
    /// Runs `thread` until it suspends or ends. `calls` is for its [budget](super::budget).
    ///
    /// It is always inlined, down to the switch. The processor predicts returns from the calls
    /// that it has seen, so each frame that spans a switch costs two mispredictions, about 10 ns.
    #[inline(always)]
    pub(super) fn give_turn(&self, thread: Runnable, stacks: &mut StackCache, calls: u32) -> Turn {
        let Some((mut thread, run_stack)) = self.prepare(thread, stacks) else {
            return Turn::NOT_MOUNTED;
        };
        let began = self.scheduler.recorder.is_on().then(Instant::now);
        self.budget.reset(calls);
        self.worker.count_turn();
        self.carrier.begin_mount(thread.task());
        // SAFETY: a carrier is in no continuation, and `prepare` has locked any run stack and
        // thawed the thread.
        let status = unsafe { thread.run() };
        self.is_switching.store(true, Relaxed);
        let reason = (status == Status::Suspended).then(|| self.reason.get());
        if began.is_some() {
            let what = || EventKind::Mount {
                thread: thread.task().clone(),
                ended_by: reason,
            };
            self.scheduler.recorder.note(self.carrier, began, what);
        }
        if let Some(run_stack) = run_stack {
            self.unlock(&run_stack);
        }
        let Some(reason) = reason else {
            // SAFETY: it has run to its end.
            unsafe { self.scheduler.finish(thread, Some((self.index, stacks))) };
            // That may have called a future's waker, which is a user's code and may block. So it
            // counts as part of the mount.
            return self.end_mount();
        };
        let mut turn = self.end_mount();
        match reason {
            Suspend::Yield => {
                self.sample_delay(&mut thread);
                turn.yielded = Some(thread);
            }
            Suspend::Park { blocker, deadline } => {
                thread.task().note_wait(blocker);
                match turn.after {
                    AfterMount::StillServing => {
                        self.scheduler.gauges[self.index].parks.count_alone();
                    }
                    AfterMount::Replaced => self.scheduler.count_park_outside_workers(),
                }
                self.park(thread, deadline);
            }
        }
        turn
    }
    // ANCHOR_END: turn

    #[inline]
    fn end_mount(&self) -> Turn {
        let after = self.carrier.status.end_mount();
        self.is_switching.store(false, Relaxed);
        Turn {
            yielded: None,
            after,
        }
    }

    // ANCHOR: park
    #[inline]
    fn park(&self, mut thread: Runnable, deadline: Option<crate::time::Instant>) {
        if let Some(deadline) = deadline {
            let key = self
                .worker
                .driver
                .timers
                .lock()
                .insert(deadline, thread.task().clone());
            thread.core().timer = Some(TimerKey {
                worker: self.index as u16,
                key,
            });
        }
        if let Some(woken_meanwhile) = thread.park() {
            schedule(woken_meanwhile);
        }
    }
    // ANCHOR_END: park

    /// Makes the thread ready to be mounted. A compact one comes with its run stack, locked. Gives
    /// `None` if it has to wait for that run stack, or cannot start.
    #[inline]
    fn prepare(
        &self,
        mut thread: Runnable,
        stacks: &mut StackCache,
    ) -> Option<(Runnable, Option<Arc<ThreadRunStack>>)> {
        let core = thread.core();
        if let Some(TimerKey { worker, key }) = core.timer.take() {
            self.scheduler.workers.all[usize::from(worker)]
                .driver
                .timers
                .lock()
                .remove(key);
        }
        if let Some(queued_at) = core.queued_at.take() {
            let micros =
                (CoarseInstant::exact(Instant::now()).0 as u32).wrapping_sub(queued_at.get());
            self.scheduler.gauges[self.index].note_delay(Duration::from_micros(micros.into()));
        }
        match core.continuation.as_ref().map(|it| it.run_stack().cloned()) {
            Some(None) => Some((thread, None)),
            Some(Some(run_stack)) => {
                let mut thread = run_stack.lock.lock_or_enqueue(thread)?;
                // SAFETY: the run stack has just been locked.
                let copied = unsafe { thread.core().continuation.as_ref()?.thaw() };
                self.scheduler.gauges[self.index].note_copied(&copied);
                Some((thread, Some(run_stack)))
            }
            None => match self.start(&mut thread, stacks) {
                Ok(run_stack) => Some((thread, run_stack)),
                Err(error) => {
                    self.scheduler.fail(thread, &error);
                    None
                }
            },
        }
    }

    /// Gives a thread that has not started its continuation.
    #[inline(never)]
    fn start(
        &self,
        thread: &mut Runnable,
        stacks: &mut StackCache,
    ) -> io::Result<Option<Arc<ThreadRunStack>>> {
        let (scheduler, metadata) = (self.scheduler, &thread.task().metadata);
        let size = metadata
            .stack_size()
            .unwrap_or(scheduler.stacks.default_size());
        let install_clock = scheduler.clock_installer();
        let Some(layout) = scheduler.config.blocks() else {
            let local = self.share();
            // SAFETY: the thread has no continuation, so it has not started. Such a continuation
            // runs only while its resumer waits. Bound threads are scheduled only under
            // `test::run`, whose one carrier keeps its `Local` until they have all ended.
            unsafe {
                thread.start_on_os_thread(size, move || {
                    local.adopt();
                    install_clock();
                })?;
            }
            return Ok(None);
        };
        let (stack, run_stack) = match thread.task().kind {
            Kind::Ordinary => {
                let block = match stacks.take(size) {
                    Some(used) => used.renew()?,
                    None => Block::new(layout, scheduler.stacks.take_promised(size)?, false)?,
                };
                (StackRef::Own(block), None)
            }
            Kind::Compact => {
                let run_stack =
                    scheduler
                        .run_stacks
                        .lock_any(self.index, size, layout, &scheduler.stacks)?;
                // SAFETY: the run stack has just been locked.
                let (stack, copied) = unsafe { run_stack.admit() };
                scheduler.gauges[self.index].note_copied(&copied);
                (stack, Some(run_stack))
            }
        };
        if scheduler.clock.is_some() {
            // SAFETY: the block is new, or is that of the locked run stack. The closure is `Send`.
            unsafe { stack.block().enter(install_clock) };
        }
        // SAFETY: the thread has not started, and only a compact one got a run stack, locked.
        unsafe { thread.start(stack) };
        Ok(run_stack)
    }

    fn unlock(&self, run_stack: &ThreadRunStack) {
        if let Some(waiter) = run_stack.lock.unlock() {
            self.worker.woken.push(Entry::Ready(waiter));
            self.scheduler.workers.announce_work();
        }
    }
}

impl Scheduler {
    /// Ends a thread. On a carrier, `served` is its worker and its stacks.
    ///
    /// # Safety
    /// The thread has run to its end, or has been abandoned.
    #[inline]
    pub(super) unsafe fn finish(&self, thread: Runnable, served: Option<(usize, &mut StackCache)>) {
        let (worker, stacks) = served.unzip();
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe {
            thread.finish(|task, block| {
                if let (Some(block), Some(stacks)) = (block, stacks) {
                    stacks.give(block);
                }
                self.unregister(task, worker);
            });
        }
    }
}
