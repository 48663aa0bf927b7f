//! A carrier's life, from getting its resources to giving them up.

use std::io;
use std::sync::Arc;

use crossbeam_deque::Worker;

use super::entry::Entry;
use super::local::Local;
use super::search::settle;
use super::shift::Shift;
use super::{Carrier, Role, Scheduler, Simulation};
use crate::poller::Poller;
use crate::stack::Stack;
use crate::sys::SignalStack;
use crate::sys::os_thread::OsThread;
use crate::thread::recycling;

const SIGNAL_STACK_SIZE: usize = 128 << 10;

/// A carrier that has its resources, and needs only an OS thread.
pub(crate) struct Driver {
    scheduler: Arc<Scheduler>,
    carrier: Arc<Carrier>,
    deque: Worker<Entry>,
    signal_stack: Stack,
}

impl Driver {
    pub(crate) fn new(scheduler: &Arc<Scheduler>, index: usize, role: Role) -> io::Result<Self> {
        let deque = Worker::new_fifo();
        let carrier = Carrier::new(
            Arc::downgrade(scheduler),
            index,
            role,
            Poller::new()?,
            deque.stealer(),
        );
        Ok(Self {
            scheduler: Arc::clone(scheduler),
            carrier: Arc::new(carrier),
            deque,
            signal_stack: scheduler.stacks.take(SIGNAL_STACK_SIZE)?,
        })
    }

    /// Carries threads until it has no more to do, ever. Calls `on_duty` once the other
    /// carriers can see this one.
    pub(crate) fn run(self, on_duty: impl FnOnce()) {
        self.run_loop(on_duty, |local| Shift::new(local).work());
    }

    /// Carries threads as `direct` says, on virtual time. If it leaves any alive, that is
    /// a deadlock, and this never returns.
    pub(crate) fn simulate(self, seed: u64, direct: impl FnOnce(&mut Simulation<'_>)) {
        let work = |local: &Local| {
            direct(&mut Simulation::new(local, seed));
            if !local.scheduler.close() {
                crate::virtual_time::deadlock();
            }
        };
        self.run_loop(|| (), work);
    }

    /// `work` returns only when the carrier has no residents.
    fn run_loop(self, on_duty: impl FnOnce(), work: impl FnOnce(&Local)) {
        // SAFETY: the stack has no other use, and is a field of `self`, so it is
        // dropped after this local.
        let _signal_stack = unsafe { SignalStack::install(self.signal_stack.bounds()) }
            .expect("the signal stack is large enough");
        self.carrier.os_thread.get_or_init(OsThread::current);
        self.scheduler.roster.enrol(Arc::clone(&self.carrier));
        on_duty();

        let local = Local::new(self.scheduler, self.carrier, self.deque);
        recycling::reset(true);
        local.enter(|| work(&local));
        recycling::reset(false);

        // A spare can leave new threads behind. Other entries are for threads that
        // joiners ran, and each refers to a carrier, which would keep itself alive.
        let forwarded = || settle(|| local.carrier.forwarded.steal());
        while let Some(entry) = local.deque.pop().or_else(forwarded) {
            local.scheduler.injector.push(entry);
        }
        local.scheduler.announce_work();
        // A thread that migrated away may still count on this poller.
        local.carrier.registry.wake_all();
        // If the carriers have stopped, so must the watchdog.
        local.scheduler.wake_watchdog();
    }
}
