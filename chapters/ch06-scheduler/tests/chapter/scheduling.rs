//! Stealing, staying, moving and fairness.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use chapter_support::must_finish;

use crate::{run, vt};

#[path = "../../src/demo/eviction.rs"]
mod eviction;
#[path = "stealing.rs"]
mod stealing;

#[inline(never)]
fn carrier() -> std::thread::ThreadId {
    std::thread::current().id()
}

fn moves(park: impl FnOnce()) -> bool {
    let before = carrier();
    park();
    carrier() != before
}

#[test]
fn a_resident_waits_for_its_own_carrier() {
    let patience = Duration::from_millis(30);
    assert!(!must_finish(move || eviction::evict(patience, |p| vt::spawn(|| moves(p)))));
}

#[test]
fn a_migrating_thread_takes_any_carrier() {
    // SAFETY: `moves` holds only an id across the park, and `carrier` is not inlined.
    let spawn = |park| unsafe { vt::spawn_migrating("traveller", || moves(park)) };
    assert!(must_finish(move || eviction::evict(Duration::from_secs(600), spawn)));
}

#[test]
fn migrating_threads_keep_their_identity() {
    let wander = || {
        let me = vt::current().id();
        (0..50).all(|_| {
            vt::yield_now();
            vt::sleep(Duration::from_micros(10));
            vt::current().id() == me
        })
    };
    run(move || {
        // SAFETY: `wander` holds only an id and a range, and has no thread-locals.
        let threads =
            [(); 20].map(|()| unsafe { vt::spawn_migrating("wanderer", wander) });
        assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
    });
}

#[test]
fn neither_spawning_nor_yielding_starves_the_other() {
    const MOST: u32 = 1000;
    static STOP: AtomicBool = AtomicBool::new(false);
    static GENERATIONS: AtomicU32 = AtomicU32::new(0);
    fn breed() {
        if GENERATIONS.fetch_add(1, SeqCst) < MOST && !STOP.load(SeqCst) {
            vt::spawn(breed);
        }
    }
    let root = || {
        breed();
        let mut yields = 0;
        while GENERATIONS.load(SeqCst) < 10 && yields < MOST {
            vt::yield_now();
            yields += 1;
        }
        STOP.store(true, SeqCst);
        yields
    };
    let counts = [must_finish(move || vt::run(root)), GENERATIONS.load(SeqCst)];
    assert!(
        counts.iter().all(|&count| count < MOST),
        "one queue starved another, after these many yields and spawns: {counts:?}. \
         `pop` must begin each turn with a different queue"
    );
}

#[test]
fn the_observer_shows_no_thread_on_a_carrier_that_has_none() {
    let carriers = run(vt::Observer::current).carriers();
    assert!(carriers.iter().any(|carrier| carrier.mounts > 0));
    let are_empty = carriers.iter().all(|carrier| carrier.mounted.is_none());
    assert!(are_empty, "`serve` must clear `mounted` after each mount");
}

#[test]
#[should_panic(expected = "at least one carrier")]
fn no_carriers_is_refused() {
    vt::run_on(0, || ());
}
