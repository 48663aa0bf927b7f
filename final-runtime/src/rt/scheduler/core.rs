//! The scheduling policy: which thread a carrier runs next, and how it sleeps when there is none.
//!
//! **Orderings.** The sleep follows the [idle protocol](super::idle), and the exit follows the
//! [shutdown protocol](super::shutdown).
//!
//! Loom models: `next_task`, `replacement`, `shutdown`.

use super::queue::{Entry, LARGEST_BATCH, Queue};
use super::tick::{self, Tick};
use super::worker::{Worker, Workers};
use crate::rt::task::Runnable;
use crate::util::AdaptiveSpin;

/// What the carrier does besides running threads.
pub(crate) trait Host {
    /// Is called at each maintenance.
    fn upkeep(&mut self);

    /// Calls `sleep`.
    fn while_asleep(&mut self, sleep: impl FnOnce());

    fn note_steal(&mut self, victim: usize);
}

/// The state of the carrier that serves one worker.
pub(crate) struct WorkerCore<'a> {
    workers: &'a Workers,
    index: usize,
    worker: &'a Worker,
    tick: Tick,
    /// How many woken threads go before the next from the background queue.
    woken_first: usize,
    /// Whether the latest thread from either queue was from the background queue.
    was_background: bool,
    /// The peer that was last compared with this worker, and its count of turns at that time.
    peer: (usize, u64),
    spin: AdaptiveSpin,
}

impl<'a> WorkerCore<'a> {
    pub(crate) fn new(workers: &'a Workers, index: usize) -> Self {
        Self {
            workers,
            index,
            worker: &workers.all[index],
            tick: Tick::new(),
            woken_first: 1,
            was_background: false,
            peer: (index, 0),
            spin: AdaptiveSpin::default(),
        }
    }

    // ANCHOR: next_task
    /// The thread to mount next, or `None` once the scheduler has stopped. `yielded` is the last
    /// one, if it has yielded.
    #[inline]
    pub(crate) fn next_task(
        &mut self,
        host: &mut impl Host,
        mut yielded: Option<Runnable>,
    ) -> Option<Runnable> {
        // 1. Once in a time slice, look at the sockets, the timers and the other queues. Threads
        //    from outside the carriers are cheap to look for, so they do not wait for that.
        if self.tick.slice_is_over(self.worker, yielded.is_some()) {
            self.maintain(host, yielded.take());
        } else if !self.workers.injector.is_empty() {
            self.take_injected();
            self.workers.announce_work();
        }
        // 2. A thread that has yielded goes behind all the others.
        if let Some(thread) = yielded.and_then(|thread| self.rotate(thread)) {
            return Some(thread);
        }
        // 3. A thread that the last one woke runs next, while its data is in this core's cache.
        if let Some(thread) = self.worker.next.take() {
            return Some(thread);
        }
        // 4. Woken threads take turns with those that are new or have yielded.
        if let Some(thread) = self.pop_local() {
            return Some(thread);
        }
        // 5. With nothing here, take work from elsewhere, or sleep until there is some.
        self.search(host)
    }
    // ANCHOR_END: next_task

    // ANCHOR: search
    #[inline(never)]
    fn search(&mut self, host: &mut impl Host) -> Option<Runnable> {
        self.workers.idle.start_searching();
        let thread = loop {
            if let Some(thread) = self.steal(host).or_else(|| self.spin(host)) {
                break Some(thread);
            }
            if self.workers.try_stop() {
                break None;
            }
            self.sleep(host);
            if let Some(thread) = self.pop_local() {
                break Some(thread);
            }
        };
        let sleeper = self
            .workers
            .idle
            .stop_searching(|| self.workers.has_work_to_share() || self.poller_needs_sleeper());
        self.workers.wake(sleeper);
        self.tick.restart_turns();
        thread
    }
    // ANCHOR_END: search

    // ANCHOR: pop_local
    /// Each queue gets every second turn. So a thread that was woken never waits for a whole
    /// round of threads that compute, and new threads start however many others are woken.
    #[inline]
    fn pop_local(&mut self) -> Option<Runnable> {
        if self.woken_first > 0
            && let Some(thread) = self.worker.woken.pop()
        {
            (self.woken_first, self.was_background) = (self.woken_first - 1, false);
            return Some(thread);
        }
        let thread = self.worker.background.pop();
        (self.woken_first, self.was_background) = (1, thread.is_some());
        thread.or_else(|| self.worker.woken.pop())
    }
    // ANCHOR_END: pop_local

    /// As [`requeue`](Self::requeue), and gives the next thread if that needs no choice of queue.
    /// The queue then has as much work as it had, so there is nothing to announce.
    #[inline]
    fn rotate(&mut self, thread: Runnable) -> Option<Runnable> {
        if !(self.worker.next.is_empty() && self.worker.woken.is_empty()) {
            self.requeue(thread);
            return None;
        }
        (self.woken_first, self.was_background) = (1, true);
        self.worker.background.rotate(Entry::Ready(thread)).claim()
    }

    /// Queues a thread that has yielded, behind every thread that is ready here.
    pub(crate) fn requeue(&mut self, thread: Runnable) {
        let Worker {
            next,
            woken,
            background,
            ..
        } = self.worker;
        // The thread in the slot counts as woken, since the end of a slice moves it there.
        let (woken, behind) = (
            woken.len() + usize::from(!next.is_empty()),
            background.len(),
        );
        self.woken_first = self.woken_first.max(woken.saturating_sub(behind));
        background.push(Entry::Ready(thread));
        if woken + behind > 0 {
            self.workers.announce_work();
        }
    }

    #[cold]
    fn maintain(&mut self, host: &mut impl Host, yielded: Option<Runnable>) {
        let worker = self.worker;
        worker.driver.poll();
        self.take_injected();
        self.balance(host);
        // Threads that keep waking each other through the slot have had their slice.
        if let Some(thread) = worker.next.take() {
            worker.woken.push(Entry::Ready(thread));
            // A tree of joins runs through the slot too, and the new threads beside it are its
            // branches. Each would start a tree of its own, with a stack for every level. So
            // every tree that has started gets a slice before the next one starts.
            if self.was_background {
                self.woken_first = worker.woken.len();
            }
        }
        if let Some(thread) = yielded {
            self.requeue(thread);
        }
        if worker.len() > 1 || self.poller_needs_sleeper() {
            self.workers.announce_work();
        }
        host.upkeep();
    }

    /// Whether another carrier should wake up to sleep in the poller. While turns are short, this
    /// one is back there sooner than another could be.
    fn poller_needs_sleeper(&self) -> bool {
        !self.worker.turns_are_short() && self.worker.driver.is_unattended()
    }

    /// Takes this worker's share of the injector.
    fn take_injected(&self) {
        let Workers { injector, all, .. } = self.workers;
        let share = injector.len().div_ceil(all.len()).min(LARGEST_BATCH);
        for entry in (0..share).map_while(|_| injector.pop()) {
            match entry {
                Entry::New(_) => self.worker.background.push(entry),
                Entry::Ready(_) => self.worker.woken.push(entry),
            }
        }
    }

    /// Even a carrier that is never idle takes work from a peer that has much more, or that has
    /// been in one turn for a whole slice.
    fn balance(&mut self, host: &mut impl Host) {
        let (index, turns_then) = self.peer;
        let peer = &self.workers.all[index];
        if index != self.index
            && (peer.turns() == turns_then || peer.len() > 2 * self.worker.len() + 1)
        {
            self.steal_half(index, host);
        }
        let mut next = (index + 1) % self.workers.all.len();
        if next == self.index {
            next = (next + 1) % self.workers.all.len();
        }
        self.peer = (next, self.workers.all[next].turns());
    }

    /// Moves half of each of a peer's queues here.
    fn steal_half(&self, victim: usize, host: &mut impl Host) {
        let mut has_stolen = false;
        let mut move_half = |from: &Queue, to: &Queue| {
            let mut batch = from.take(from.len().div_ceil(2));
            has_stolen |= !batch.is_empty();
            to.extend(&mut batch);
        };
        let peer = &self.workers.all[victim];
        move_half(&peer.woken, &self.worker.woken);
        move_half(&peer.background, &self.worker.background);
        if has_stolen {
            host.note_steal(victim);
        }
    }

    /// Looks in the injector, then in each peer's queues, and last in each peer's slot.
    fn steal(&mut self, host: &mut impl Host) -> Option<Runnable> {
        self.take_injected();
        let (index, all) = (self.index, &self.workers.all);
        let peers = (1..all.len()).map(|distance| (index + distance) % all.len());
        for victim in peers.clone() {
            if self.worker.len() == 0 {
                self.steal_half(victim, host);
            }
        }
        self.pop_local().or_else(|| {
            peers.into_iter().find_map(|victim| {
                let thread = steal_next(&all[victim])?;
                host.note_steal(victim);
                Some(thread)
            })
        })
    }

    fn spin(&mut self, host: &mut impl Host) -> Option<Runnable> {
        let mut spin = self.spin;
        let found = spin.spin(|| {
            // Each look costs the owners of the queues a cache miss.
            tick::pause_briefly();
            self.steal(host)
        });
        self.spin = spin;
        found
    }

    // ANCHOR: sleep
    /// Sleeps until there may be work, and queues the threads whose sockets or timers are ready.
    fn sleep(&mut self, host: &mut impl Host) {
        let (workers, driver) = (self.workers, &self.worker.driver);
        let mut has_slept = false;
        workers.idle.sleep_unless(
            &self.index,
            || workers.has_work_to_share(),
            || {
                has_slept = true;
                host.while_asleep(|| self.spin.sleep(|| driver.sleep()));
            },
        );
        if !has_slept {
            driver.poll();
        }
        self.tick.restart_slice();
    }
    // ANCHOR_END: sleep
}

/// Takes the thread in a peer's slot, unless that peer is about to run it.
fn steal_next(peer: &Worker) -> Option<Runnable> {
    if peer.turns_are_short() || peer.next.is_empty() {
        return None;
    }
    let turns = peer.turns();
    tick::pause_briefly();
    if peer.turns() == turns {
        peer.next.take()
    } else {
        None
    }
}
