use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::time::Duration;

use super::{check, start_timer};
use crate::pool::{Pool, Staff};
use crate::shim::{AtomicUsize, Ordering::Relaxed};
use crate::thread::{self, Thread, Wait};

type Job = Box<dyn FnOnce()>;

struct Runtime {
    pool: Pool<Job>,
    /// How many more threads the OS will give.
    threads_left: Cell<usize>,
    workers: RefCell<Vec<Thread>>,
}

impl Staff<Job> for Rc<Runtime> {
    fn start_worker(&self) -> io::Result<()> {
        let left = self.threads_left.get().checked_sub(1);
        self.threads_left
            .set(left.ok_or(io::ErrorKind::WouldBlock)?);
        let runtime = Rc::clone(self);
        let (worker, _) = thread::spawn(move || runtime.pool.work(&runtime));
        self.workers.borrow_mut().push(worker);
        Ok(())
    }

    fn run(&self, job: Job) {
        job();
    }

    fn rest(&self, likely: impl Fn() -> bool, park: impl FnOnce()) {
        if !likely() {
            park();
        }
    }
}

fn runtime(max_workers: usize, os_threads: usize) -> Rc<Runtime> {
    Rc::new(Runtime {
        pool: Pool::new(max_workers, Duration::from_secs(1)),
        threads_left: Cell::new(os_threads),
        workers: RefCell::default(),
    })
}

/// Submits jobs that each wake the caller, and waits for all of them.
fn run_jobs(runtime: &Rc<Runtime>, jobs: usize) {
    let done = Rc::new(AtomicUsize::new(0));
    for _ in 0..jobs {
        let (done, caller) = (Rc::clone(&done), thread::current());
        let job = move || {
            done.fetch_add(1, Relaxed);
            caller.wake();
        };
        runtime.pool.submit(Box::new(job), runtime).unwrap();
    }
    while done.load(Relaxed) < jobs {
        Wait::FOREVER.park();
    }
}

#[test]
fn a_worker_that_is_going_idle_takes_the_next_job() {
    check(3, || {
        let runtime = runtime(1, 1);
        run_jobs(&runtime, 1);
        run_jobs(&runtime, 1);
        runtime.pool.close();
    });
}

#[test]
fn a_job_that_races_a_retirement_still_runs() {
    check(3, || {
        let runtime = runtime(1, 2);
        run_jobs(&runtime, 1);
        start_timer(&runtime.workers.borrow()[0].clone());
        run_jobs(&runtime, 1);
        runtime.pool.close();
    });
}

#[test]
fn a_job_behind_a_blocked_one_gets_its_own_worker() {
    check(3, || {
        let runtime = runtime(2, 2);
        let released = Rc::new(AtomicUsize::new(0));
        let seen = Rc::clone(&released);
        let blocked = move || {
            while seen.load(Relaxed) == 0 {
                Wait::FOREVER.park();
            }
        };
        runtime.pool.submit(Box::new(blocked), &runtime).unwrap();
        run_jobs(&runtime, 1);
        released.store(1, Relaxed);
        runtime.workers.take().into_iter().for_each(Thread::wake);
        runtime.pool.close();
    });
}

#[test]
fn jobs_wait_for_the_live_worker_when_the_os_refuses_another() {
    check(3, || {
        let runtime = runtime(3, 1);
        run_jobs(&runtime, 3);
        runtime.pool.close();
    });
}
