//! A carrier's loop: choose a thread, mount it, and see to it when it unmounts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crossbeam_deque::Worker;

use super::agenda::{Agenda, Turn};
use super::housekeeping::Housekeeping;
use super::local::{Local, Pause};
use super::pace::Pace;
use super::search::{Search, settle};
use super::{Carrier, Role, Scheduler};
use crate::continuation::Progress;
use crate::poller::Poller;
use crate::stack::{Stack, StackCache};
use crate::stamp::Stamp;
use crate::sys::print_error;
use crate::sys::signal::SignalStack;
use crate::thread::{Record, Runnable, Unstarted, Wait};
use crate::timers::Timers;

const SIGNAL_STACK_SIZE: usize = 128 << 10;

/// A carrier that has its resources, and needs only an OS thread.
pub(crate) struct Driver {
    scheduler: Arc<Scheduler>,
    carrier: Arc<Carrier>,
    deque: Worker<Unstarted>,
    poller: Poller,
    signal_stack: Stack,
}

impl Driver {
    pub(crate) fn new(scheduler: &Arc<Scheduler>, index: usize, role: Role) -> io::Result<Self> {
        let poller = Poller::new()?;
        let deque = Worker::new_fifo();
        let carrier = Carrier::new(index, role, Arc::clone(poller.registry()), deque.stealer());
        Ok(Self {
            scheduler: Arc::clone(scheduler),
            carrier: Arc::new(carrier),
            deque,
            poller,
            signal_stack: scheduler.stacks.take(SIGNAL_STACK_SIZE)?,
        })
    }

    /// Carries threads until the scheduler stops. Calls `on_duty` once the other
    /// carriers can see this one.
    pub(crate) fn run(self, on_duty: impl FnOnce()) {
        // SAFETY: the stack has no other use, and is a field of `self`, so it is
        // dropped after this local.
        let _signal_stack = unsafe { SignalStack::install(self.signal_stack.bounds()) }
            .expect("the signal stack is large enough");
        self.carrier.os_thread.get_or_init(std::thread::current);
        self.scheduler.enrol(Arc::clone(&self.carrier));
        on_duty();

        let local = Local::new(self.scheduler, self.carrier, self.deque);
        let mut shift = Shift {
            local: &local,
            poller: self.poller,
            timers: Timers::new(),
            stacks: StackCache::new(Arc::clone(&local.scheduler.stacks)),
            agenda: Agenda::new(),
            pace: Pace::new(),
            search: Search::new(&local),
            housekeeping: Housekeeping::default(),
            has_mounted: false,
        };
        local.enter(|| shift.work());

        // What is left are entries for threads that joiners ran. Each refers to a
        // carrier, which would keep its own queues alive.
        while settle(|| local.carrier.forwarded.steal())
            .or_else(|| local.deque.pop())
            .is_some()
        {}
    }
}

/// What only the loop itself uses.
struct Shift<'a> {
    local: &'a Local,
    poller: Poller,
    timers: Timers<Arc<Record>>,
    stacks: StackCache,
    agenda: Agenda<Runnable>,
    pace: Pace,
    search: Search<'a>,
    housekeeping: Housekeeping,
    /// Whether a thread has run in this slice.
    has_mounted: bool,
}

impl Shift<'_> {
    fn work(&mut self) {
        self.begin_slice();
        while let Some((thread, origin)) = self.choose() {
            self.carry(thread, origin);
            if self.pace.slice_is_over() {
                self.agenda.end_slice();
                self.poller.poll_now();
                self.begin_slice();
            }
        }
    }

    /// The thread to mount next, or `None` when the scheduler has stopped.
    #[inline]
    fn choose(&mut self) -> Option<(Runnable, Origin)> {
        loop {
            let found_no_new = match self.agenda.next() {
                Turn::Resume(thread) => return Some((thread, Origin::Resident)),
                Turn::Ready => {
                    let thread = self.local.ready.borrow_mut().pop_front();
                    return Some((thread.expect("counted for this round"), Origin::Resident));
                }
                Turn::Start => match self.search.next_new() {
                    Some((thread, forwarded)) => {
                        return Some((thread, Origin::Queue { forwarded }));
                    }
                    None => true,
                },
                Turn::RoundIsOver => false,
            };
            if self.begin_round() == 0 && found_no_new && !self.agenda.has_chains() {
                self.rest()?;
            }
        }
    }

    #[inline]
    fn begin_round(&mut self) -> usize {
        let mut ready = self.local.ready.borrow_mut();
        self.local.carrier.inbox.collect(&mut ready);
        self.agenda.begin_round(ready.len());
        ready.len()
    }

    /// Waits until there may be work. Gives `None` if there will never be more.
    #[inline(never)]
    fn rest(&mut self) -> Option<()> {
        // Collecting the mail may have swallowed the knock for a forwarded thread.
        if !self.local.carrier.forwarded.is_empty() {
            return Some(());
        }
        if self.local.scheduler.try_stop() {
            return None;
        }
        let now = Instant::now();
        self.note_activity(now);
        let timer = self.timers.next_deadline().map(Instant::from);
        let alarm = timer.into_iter().chain(self.housekeeping.due()).min();

        let mut has_polled = false;
        self.search.wait_for_work(|| {
            has_polled = true;
            self.poller
                .poll(alarm.map(|alarm| alarm.saturating_duration_since(Instant::now())));
        });
        // A carrier that keeps finding work just in time must poll all the same.
        if has_polled {
            self.begin_slice();
        } else if self.pace.slice_is_over() {
            self.poller.poll_now();
            self.begin_slice();
        }
        self.begin_round();
        Some(())
    }

    /// Follows each poll.
    #[inline(never)]
    fn begin_slice(&mut self) {
        let now = Instant::now();
        Stamp::advance(now);
        self.note_activity(now);
        self.timers.expire(now.into(), Record::wake);
        self.housekeeping.tidy(self.local, &mut self.stacks, now);
        self.search.begin_slice();
        self.pace.begin_slice(now);
    }

    fn note_activity(&mut self, now: Instant) {
        if std::mem::take(&mut self.has_mounted) {
            self.housekeeping.note_activity(self.local, now);
        }
    }

    /// Runs `thread`, and any thread that it lends the carrier to, up to a pause.
    #[inline]
    fn carry(&mut self, mut thread: Runnable, mut origin: Origin) {
        loop {
            if origin != Origin::Resident {
                let Some(started) = self.start(thread) else {
                    return;
                };
                thread = started;
            }
            let progress = self.mount(&mut thread);
            if let Origin::Queue { forwarded } = origin {
                let ended = progress == Progress::Ended;
                self.search
                    .placement
                    .learn(thread.record().birth.spawned_at, ended);
                if forwarded && ended {
                    self.search.release_forwarded();
                }
            }
            if progress == Progress::Ended {
                return self.finish(thread);
            }
            match self
                .local
                .pause
                .take()
                .expect("a thread says why it suspends")
            {
                Pause::Yield => return self.requeue(thread),
                Pause::Overran => {
                    self.pace.read_clock_next();
                    return self.requeue(thread);
                }
                Pause::Park(wait) => return self.park(thread, &wait),
                Pause::Lend(child) => {
                    self.agenda
                        .push_lender(std::mem::replace(&mut thread, child));
                    origin = Origin::Lender;
                }
            }
        }
    }

    /// Makes a new thread a resident, or fails it if there is no stack for it.
    #[inline]
    fn start(&mut self, mut thread: Runnable) -> Option<Runnable> {
        let size = thread
            .record()
            .birth
            .stack_size
            .map(|size| size.get() as usize);
        let stack = match self.stacks.take(size) {
            Ok(stack) => stack,
            Err(error) => {
                self.fail(thread, &error);
                return None;
            }
        };
        let carrier = &self.local.carrier;
        thread.bind(stack, Arc::clone(carrier));
        let mut residents = carrier.activity.residents.lock();
        thread.carried().slot = residents.insert(Arc::clone(thread.record())) as u32;
        carrier.resident_count.store(residents.len(), Relaxed);
        Some(thread)
    }

    #[inline(always)]
    fn mount(&mut self, thread: &mut Runnable) -> Progress {
        let carried = thread.carried();
        if let Some(timer) = carried.timer.take() {
            self.timers.cancel(timer, carried.slot);
        }
        self.local.budget.reset();
        self.has_mounted = true;
        // SAFETY: `start` made this carrier the thread's home, and from then on its
        // `Runnable` is queued only here.
        unsafe { thread.run() }
    }

    #[inline]
    fn requeue(&self, thread: Runnable) {
        self.local.ready.borrow_mut().push_back(thread);
    }

    #[inline]
    fn park(&mut self, mut thread: Runnable, wait: &Wait) {
        thread.record().note_wait(wait.blocker);
        if let Some(deadline) = wait.deadline {
            let record = Arc::clone(thread.record());
            let carried = thread.carried();
            carried.timer = Some(self.timers.set(deadline, carried.slot, record));
        }
        if let Some(woken_meanwhile) = thread.park() {
            self.requeue(woken_meanwhile);
        }
    }

    #[inline]
    fn finish(&mut self, mut thread: Runnable) {
        let slot = thread.carried().slot as usize;
        thread.finish(|stack| {
            self.stacks.give(stack);
            let carrier = &self.local.carrier;
            let mut residents = carrier.activity.residents.lock();
            residents.remove(slot);
            carrier.resident_count.store(residents.len(), Relaxed);
            drop(residents);
            self.count_ending();
        });
    }

    #[cold]
    fn fail(&self, thread: Runnable, error: &io::Error) {
        let reason = format!("{} could not start: {error}", thread.record().birth);
        // Nobody may ever join the thread, so the failure is printed, as a panic would
        // be. Where one thread fails thousands tend to, so not every one is.
        let failures = self.local.scheduler.failed_starts.fetch_add(1, Relaxed) + 1;
        match failures {
            1..=3 => print_error(format_args!("{reason}\n")),
            _ if failures.is_power_of_two() => {
                print_error(format_args!("{reason} ({failures} threads so far)\n"));
            }
            _ => {}
        }
        thread.abandon(reason, || self.count_ending());
    }

    #[inline]
    fn count_ending(&self) {
        self.local.scheduler.discharge();
        self.local.carrier.activity.tally.count_endings(1);
    }
}

/// How a thread came to be mounted.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Resident,
    /// It is new, from one of the queues.
    Queue {
        forwarded: bool,
    },
    /// It is new, and its joiner claimed it.
    Lender,
}
