//! OS threads with nothing to do stay asleep.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::mpsc;

use crate::harness::*;

#[test]
fn idle_carriers_stay_asleep_while_others_work() {
    ordinary_only!();
    /// How often each OS thread of that name has run, and for how long.
    fn activity(name: &str) -> Vec<String> {
        let read = |task: PathBuf| std::fs::read_to_string(task.join("schedstat")).unwrap();
        os_threads_named(name).into_iter().map(read).collect()
    }
    fn still_during(name: &str, work: impl FnOnce()) -> usize {
        let before = activity(name);
        work();
        before
            .iter()
            .zip(activity(name))
            .filter(|(before, after)| *before == after)
            .count()
    }

    in_process(&[], || {
        let runtime = carriers(6).build().unwrap();
        let ((ping, pinged), (pong, ponged)) = (mpsc::channel(), mpsc::channel());
        runtime.spawn(move || pinged.iter().try_for_each(|()| pong.send(())));
        let rally =
            || (0..2000).for_each(|_| ponged.recv().and(Ok(ping.send(()))).unwrap().unwrap());
        ping.send(()).unwrap();
        wait_until(|| still_during("vt-carrier", rally) == 5);
        // With nothing to do, the watchdog sleeps as well.
        wait_until(|| still_during("vt-", || vt::sleep(300 * MOMENT)) == 7);
    })
    .succeeded();
}

#[test]
fn a_pair_of_threads_that_take_turns_wakes_no_idle_carrier() {
    ordinary_only!();
    const EXCHANGES: usize = 20_000;

    /// How often the carriers have gone to sleep.
    fn carriers_sleeps() -> usize {
        let sleeps = |task: &PathBuf| status_of(task, "voluntary_ctxt_switches");
        os_threads_named("vt-carrier-").iter().map(sleeps).sum()
    }

    let test = || {
        static THIRDS_TURNS: AtomicUsize = AtomicUsize::new(0);
        let ((ping, pinged), (pong, ponged)) = (mpsc::sync_channel(0), mpsc::sync_channel(0));
        vt::spawn(move || pinged.iter().for_each(|()| pong.send(()).unwrap()));
        vt::spawn(|| {
            loop {
                THIRDS_TURNS.fetch_add(1, SeqCst);
                vt::sleep(MOMENT / 5);
            }
        });
        wait_until(|| vt::metrics().live_threads == 3);

        // A carrier also naps while it waits for a lock whose holder the OS has put aside. That
        // passes, and being woken by the three would not.
        wait_until(|| {
            let (sleeps, turns) = (carriers_sleeps(), THIRDS_TURNS.load(SeqCst));
            let mut exchanges = 0;
            while exchanges < EXCHANGES || THIRDS_TURNS.load(SeqCst) < turns + 200 {
                ping.send(()).unwrap();
                ponged.recv().unwrap();
                exchanges += 1;
            }
            // Each wakes a few times to give back the stacks that it no longer needs. The third
            // thread may wake a carrier for each of its turns, and that carrier another.
            carriers_sleeps() < sleeps + 100 + 2 * (THIRDS_TURNS.load(SeqCst) - turns)
        });
    };
    in_process(&[], move || run_on(4, test)).succeeded();
}
