use std::cell::{Cell, RefCell};
use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;
use std::time::Duration;

use super::{check, start_timer};
use crate::compensator::{Arrival, Pool, Spawner};
use crate::rt::park::Wait;
use crate::rt::task::{self, Thread};
use crate::util::shim::{AtomicUsize, Ordering::Relaxed};

struct Job(Box<dyn FnOnce() -> ControlFlow<Option<Job>>>);

impl Job {
    fn new(body: impl FnOnce() + 'static) -> Self {
        Self(Box::new(|| {
            body();
            Continue(())
        }))
    }

    /// A job that makes its OS thread leave the pool, as a carrier's can.
    fn exit(unfinished: Option<Self>) -> Self {
        Self(Box::new(|| Break(unfinished)))
    }
}

struct Runtime {
    pool: Pool<Job>,
    /// How many more threads the OS will give.
    threads_left: Cell<usize>,
    os_threads: RefCell<Vec<Thread>>,
}

impl Runtime {
    fn new(max_threads: usize, threads_left: usize) -> Rc<Self> {
        Rc::new(Self {
            pool: Pool::new(max_threads, Duration::from_secs(1)),
            threads_left: Cell::new(threads_left),
            os_threads: RefCell::default(),
        })
    }

    fn start(self: &Rc<Self>, arrival: Arrival<Job>) -> io::Result<()> {
        let left = self.threads_left.get().checked_sub(1);
        self.threads_left
            .set(left.ok_or(io::ErrorKind::WouldBlock)?);
        let this = Rc::clone(self);
        let (thread, _) =
            task::spawn(move || this.pool.work(arrival, this.spawner(), |job| job.0()));
        self.os_threads.borrow_mut().push(thread);
        Ok(())
    }

    fn spawner(self: &Rc<Self>) -> impl Spawner {
        || self.start(Arrival::Notified)
    }

    fn start_with(self: &Rc<Self>, job: Job) {
        self.pool
            .add_thread(|| self.start(Arrival::With(job)))
            .unwrap();
    }

    fn submit(self: &Rc<Self>, job: Job) {
        assert!(self.pool.submit(job, self.spawner()).is_ok());
    }

    /// Returns whether the pool took the job.
    fn submit_if_room(self: &Rc<Self>, job: Job) -> bool {
        let mut job = Some(job);
        self.pool.submit_if_room(|| job.take(), self.spawner());
        job.is_none()
    }

    /// Submits jobs, and waits for all of them.
    fn run_jobs(self: &Rc<Self>, jobs: usize) {
        let done = Count::default();
        for _ in 0..jobs {
            self.submit(done.job_that_raises());
        }
        done.wait_for(jobs);
    }

    /// Ends the jobs that wait for `released`, and closes the pool.
    fn release_and_close(&self, released: &Count) {
        released.0.fetch_add(1, Relaxed);
        self.os_threads.take().into_iter().for_each(Thread::wake);
        self.pool.close();
    }
}

#[derive(Clone, Default)]
struct Count(Rc<AtomicUsize>);

impl Count {
    /// The job also wakes the caller.
    fn job_that_raises(&self) -> Job {
        let (count, caller) = (self.clone(), task::current());
        Job::new(move || {
            count.0.fetch_add(1, Relaxed);
            caller.wake();
        })
    }

    fn job_that_waits(&self) -> Job {
        let count = self.clone();
        Job::new(move || count.wait_for(1))
    }

    fn wait_for(&self, count: usize) {
        while self.0.load(Relaxed) < count {
            Wait::FOREVER.park();
        }
    }
}

#[test]
fn a_thread_that_is_going_idle_takes_the_next_job() {
    check(3, || {
        let runtime = Runtime::new(1, 1);
        runtime.run_jobs(1);
        runtime.run_jobs(1);
        runtime.pool.close();
    });
}

#[test]
fn a_job_that_races_the_end_of_a_keep_alive_still_runs() {
    check(3, || {
        let runtime = Runtime::new(1, 2);
        runtime.run_jobs(1);
        start_timer(&runtime.os_threads.borrow()[0].clone());
        runtime.run_jobs(1);
        runtime.pool.close();
    });
}

#[test]
fn a_job_behind_a_blocked_one_gets_its_own_thread() {
    check(3, || {
        let (runtime, released) = (Runtime::new(2, 2), Count::default());
        runtime.submit(released.job_that_waits());
        runtime.run_jobs(1);
        runtime.release_and_close(&released);
    });
}

#[test]
fn jobs_wait_for_the_live_thread_when_the_os_refuses_another() {
    check(3, || {
        let runtime = Runtime::new(3, 1);
        runtime.run_jobs(3);
        runtime.pool.close();
    });
}

#[test]
fn a_job_is_refused_when_the_only_thread_is_promised_to_another() {
    check(3, || {
        let (runtime, released) = (Runtime::new(1, 1), Count::default());
        assert!(runtime.submit_if_room(released.job_that_waits()));
        assert!(!runtime.submit_if_room(Job::new(|| ())));
        runtime.release_and_close(&released);
    });
}

#[test]
fn a_job_that_finds_room_runs_and_the_pool_keeps_to_its_limit() {
    check(3, || {
        let (runtime, done) = (Runtime::new(1, 2), Count::default());
        runtime.start_with(done.job_that_raises());
        let is_taken = runtime.submit_if_room(done.job_that_raises());
        done.wait_for(1 + usize::from(is_taken));
        assert_eq!(runtime.os_threads.borrow().len(), 1);
        runtime.pool.close();
    });
}

#[test]
fn a_thread_that_was_notified_for_nothing_is_still_room() {
    check(3, || {
        let (runtime, done) = (Runtime::new(1, 1), Count::default());
        // The watchdog's replacement fails in this way when the mount has just ended.
        runtime.pool.submit_if_room(|| None, runtime.spawner());
        assert!(runtime.submit_if_room(done.job_that_raises()));
        done.wait_for(1);
        runtime.pool.close();
    });
}

#[test]
fn a_thread_that_exits_hands_its_job_on() {
    check(3, || {
        let (runtime, done) = (Runtime::new(1, 2), Count::default());
        runtime.start_with(Job::exit(Some(done.job_that_raises())));
        done.wait_for(1);
        runtime.pool.close();
    });
}

#[test]
fn a_job_that_races_an_exit_still_runs() {
    check(3, || {
        let runtime = Runtime::new(1, 2);
        runtime.start_with(Job::exit(None));
        runtime.run_jobs(1);
        runtime.pool.close();
    });
}
