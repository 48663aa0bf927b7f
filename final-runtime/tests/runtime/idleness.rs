//! OS threads with nothing to do stay asleep.

use std::path::PathBuf;
use std::sync::Barrier;
use std::time::Duration;

use final_runtime as vt;
use vt::sync::mpsc;

use crate::harness::*;

/// How often each OS thread whose name begins so has gone to sleep.
fn sleeps(name: &str) -> Vec<(PathBuf, usize)> {
    let count = |task: PathBuf| (task.clone(), status_of(&task, "voluntary_ctxt_switches"));
    os_threads_named(name).into_iter().map(count).collect()
}

fn wait_until_asleep(name: &str) {
    let is_asleep = |task: &PathBuf| {
        std::fs::read_to_string(task.join("status")).is_ok_and(|it| it.contains("State:\tS"))
    };
    wait_until(|| os_threads_named(name).iter().all(is_asleep));
}

/// How often the threads of the whole process have gone to sleep, those that have exited included.
fn sleeps_in_process() -> i64 {
    // SAFETY: a `rusage` is only numbers, and the call fills in this one.
    unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
        usage.ru_nvcsw
    }
}

#[test]
fn a_runtime_wakes_ten_times_at_most_in_the_three_seconds_after_a_burst() {
    ordinary_only!();
    in_process(&[], || {
        let runtime = vt::Runtime::builder().parallelism(8).build().unwrap();
        let nap = || {
            vt::sleep(MOMENT);
            vt::blocking(|| ());
        };
        runtime.run(move || join_all((0..2000).map(|_| vt::spawn(nap)).collect::<Vec<_>>()));
        // On a busy machine, any burst can leave spare carriers behind. This one always does.
        static ALL: Barrier = Barrier::new(24);
        join_all((0..24).map(|_| runtime.spawn(|| vt::pin(|| ALL.wait()))));
        wait_until_asleep("vt-");

        // An OS thread that exits has woken too.
        let count = || sleeps_in_process() - process_status("Threads") as i64;
        let before = count();
        std::thread::sleep(Duration::from_secs(3));
        let wakes = count() - before - 1;
        assert!(wakes <= 10, "it woke {wakes} times");
    })
    .succeeded();
}

#[test]
fn work_for_one_carrier_always_wakes_the_same_one() {
    ordinary_only!();
    in_process(&[], || {
        let runtime = carriers(6).build().unwrap();
        let ((ping, pinged), (pong, ponged)) = (mpsc::channel(), mpsc::channel());
        runtime.spawn(move || pinged.iter().try_for_each(|()| pong.send(())));
        let exchange = || {
            ping.send(()).unwrap();
            ponged.recv().unwrap();
            wait_until_asleep("vt-carrier");
        };
        exchange();

        let before = sleeps("vt-carrier");
        (0..100).for_each(|_| exchange());
        let after = sleeps("vt-carrier");
        assert_eq!(before.iter().filter(|it| after.contains(it)).count(), 5);
    })
    .succeeded();
}
