//! The pool protocol: a queued job always has a worker coming for it.
//!
//! One worker at a time is *summoned*: woken, or newly started. When it takes a job
//! and finds more, it summons the next before it runs its own. So jobs that block
//! each get a worker in turn, while a stream of quick jobs is served by few.
//!
//! A worker that is idle for the keep-alive retires. The latest to become idle is
//! summoned first, so that a trickle of jobs lets the others retire.
//!
//! **Orderings.** Everything is under one lock. In particular a worker decides to
//! retire, and leaves the line and the count, in one step; a job is either seen by
//! it, or sees that it is gone.
//!
//! Loom models: `compensator`.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::shim::{Lock, LockGuard};
use crate::thread::{BlockerKind, Thread, Wait};
use crate::wait_queue::WaitQueue;

/// How a pool gets OS threads, and what they do with a job.
pub(crate) trait Staff<J> {
    /// Starts an OS thread that calls [`Pool::work`].
    fn start_worker(&self) -> io::Result<()>;
    fn run(&self, job: J);
    /// Calls `park` for an idle worker, unless a summons is `likely` to have come first.
    fn rest(&self, _likely: impl Fn() -> bool, park: impl FnOnce()) {
        park();
    }
}

pub(crate) struct Pool<J> {
    max_workers: usize,
    keep_alive: Duration,
    state: Lock<State<J>>,
    /// How many idle workers have been summoned. It is a hint, and orders nothing.
    summonses: AtomicUsize,
}

struct State<J> {
    jobs: VecDeque<J>,
    workers: usize,
    idle: WaitQueue,
    one_is_summoned: bool,
    closed: bool,
}

impl<J> Pool<J> {
    pub(crate) fn new(max_workers: usize, keep_alive: Duration) -> Self {
        Self {
            max_workers,
            keep_alive,
            summonses: AtomicUsize::new(0),
            state: Lock::new(State {
                jobs: VecDeque::new(),
                workers: 0,
                idle: WaitQueue::new(),
                one_is_summoned: false,
                closed: false,
            }),
        }
    }

    /// Queues a job. If the OS refuses a new thread, the job waits for a live worker;
    /// if there is none, it is dropped and the refusal is returned.
    pub(crate) fn submit(&self, job: J, staff: &impl Staff<J>) -> io::Result<()> {
        let mut state = self.state.lock();
        let sleeper = match self.summon(&mut state, staff) {
            Err(refusal) if state.workers == 0 => return Err(refusal),
            outcome => outcome.ok().flatten(),
        };
        state.jobs.push_back(job);
        drop(state);
        self.wake(sleeper);
        Ok(())
    }

    fn wake(&self, summoned: Option<Thread>) {
        if let Some(worker) = summoned {
            self.summonses.fetch_add(1, Relaxed);
            worker.wake();
        }
    }

    /// Returns the worker to wake, if it is one that was idle.
    fn summon(&self, state: &mut State<J>, staff: &impl Staff<J>) -> io::Result<Option<Thread>> {
        if state.one_is_summoned {
            return Ok(None);
        }
        let sleeper = state.idle.notify_newest();
        if sleeper.is_none() {
            if state.workers == self.max_workers {
                return Ok(None);
            }
            staff.start_worker()?;
            state.workers += 1;
        }
        state.one_is_summoned = true;
        Ok(sleeper)
    }

    /// A worker's life.
    pub(crate) fn work(&self, staff: &impl Staff<J>) {
        let mut summoned = Some(self.state.lock());
        while let Some(mut state) = summoned {
            state.one_is_summoned = false;
            while let Some(job) = state.jobs.pop_front() {
                // If the OS refuses a thread, the jobs wait for this worker.
                let next = (!state.jobs.is_empty()).then(|| self.summon(&mut state, staff));
                drop(state);
                self.wake(next.and_then(Result::ok).flatten());
                staff.run(job);
                state = self.state.lock();
            }
            summoned = self.wait_for_summons(state, staff);
        }
    }

    /// Gives `None` if the worker has retired instead.
    fn wait_for_summons<'a>(
        &'a self,
        mut state: LockGuard<'a, State<J>>,
        staff: &impl Staff<J>,
    ) -> Option<LockGuard<'a, State<J>>> {
        let wait = Wait::on(BlockerKind::Park).at_most(Some(self.keep_alive));
        let ticket = state.idle.join();
        let mut summonses = Some(self.summonses.load(Relaxed));
        while state.idle.contains(ticket) {
            if state.closed || wait.check().is_err() {
                state.idle.leave(ticket);
                state.workers -= 1;
                return None;
            }
            drop(state);
            match summonses.take() {
                Some(before) => {
                    staff.rest(|| self.summonses.load(Relaxed) != before, || wait.park())
                }
                None => wait.park(),
            }
            state = self.state.lock();
        }
        Some(state)
    }

    /// How many workers there are, and how many jobs wait for one.
    pub(crate) fn workers_and_backlog(&self) -> (usize, usize) {
        let state = self.state.lock();
        (state.workers, state.jobs.len())
    }

    /// From now on workers retire as soon as they are idle.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        state.idle.notify_all();
    }
}
