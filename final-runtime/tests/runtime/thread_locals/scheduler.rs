//! The scheduler runs none of a program's code, and makes no switch, where std would not.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use final_runtime as vt;

use crate::harness::{quiet, run_on, run_with, wait_until};

/// If a send made its caller yield, the next thread would block the carrier on the mutex.
fn send_under_a_std_lock() {
    const THREADS: usize = 4;
    const SENDS: usize = 500;
    let (count, (sender, receiver)) = (Mutex::new(0), vt::sync::mpsc::channel());
    let send_many = || {
        let mut count = count.lock().unwrap();
        // This uses up the time after which a call that may wait would yield.
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(3) {}
        for _ in 0..SENDS {
            sender.send(*count).unwrap();
            *count += 1;
        }
    };
    vt::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(send_many))));
    assert!(receiver.try_iter().eq(0..THREADS * SENDS));
}

#[test]
fn an_unbounded_send_under_a_std_lock_ends() {
    run_with(quiet(2).max_carriers(16), send_under_a_std_lock);
}

#[test]
fn an_unbounded_send_under_a_std_lock_ends_on_one_carrier_with_no_spare() {
    run_with(quiet(1), send_under_a_std_lock);
}

/// A queue that used crossbeam's epoch would run these destructors in the middle of a push.
#[test]
fn every_thread_runs_when_destructors_deferred_to_the_epoch_spawn_and_yield() {
    const ROUNDS: usize = 600;
    static RAN: AtomicUsize = AtomicUsize::new(0);
    let spawn_one = || drop(vt::spawn(|| RAN.fetch_add(1, SeqCst)));
    run_on(1, move || {
        for round in 0..ROUNDS {
            crossbeam_epoch::pin().defer(move || {
                spawn_one();
                if round % 100 == 0 {
                    vt::yield_now();
                }
            });
            spawn_one();
        }
        wait_until(|| {
            crossbeam_epoch::pin().flush();
            RAN.load(SeqCst) == 2 * ROUNDS
        });
    });
    assert_eq!(RAN.load(SeqCst), 2 * ROUNDS);
}

#[cfg(target_os = "linux")]
mod no_stack {
    use std::sync::Arc;

    use final_runtime as vt;
    use rlimit::Resource;
    use vt::sync::Mutex;

    use crate::harness::{Flag, OnDrop, in_process, process_status, quiet, run_with};

    /// The closure's destructor waits for a lock whose holder needs a carrier to let it go.
    fn drop_a_closure_that_waits() {
        let (pool, held, dropping) = (Arc::new(Mutex::new(0)), Flag::default(), Flag::default());
        let holder = vt::spawn({
            let (pool, held, dropping) = (Arc::clone(&pool), held.clone(), dropping.clone());
            move || {
                let _guard = pool.lock().unwrap();
                held.raise();
                dropping.wait();
            }
        });
        held.wait();

        let home = Arc::clone(&pool);
        let connection = OnDrop(move || {
            dropping.raise();
            *home.lock().unwrap() += 1;
        });
        let (soft, hard) = Resource::AS.get().unwrap();
        let room = (process_status("VmSize") as u64 + (512 << 10)) << 10;
        Resource::AS.set(room, hard).unwrap();
        let greedy = vt::Builder::new().stack_size(1 << 30);
        // A bound thread is refused at once, and an ordinary one at its first turn.
        let thread = greedy.spawn(move || drop(connection));
        let has_run = thread.is_ok_and(|thread| thread.join().is_ok());
        Resource::AS.set(soft, hard).unwrap();

        assert!(!has_run);
        holder.join().unwrap();
        assert_eq!(*pool.lock().unwrap(), 1);
    }

    #[test]
    #[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
    fn the_others_go_on_while_the_closure_is_dropped() {
        let settings = quiet(1).max_carriers(8);
        in_process(&[], || run_with(settings, drop_a_closure_that_waits)).succeeded();
    }

    #[test]
    #[cfg_attr(qemu, ignore = "qemu ignores a limit on address space")]
    fn the_others_go_on_with_no_spare_carrier() {
        in_process(&[], || run_with(quiet(1), drop_a_closure_that_waits)).succeeded();
    }
}
