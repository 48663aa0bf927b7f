//! `test::run`, `test::sweep` and `test::duplex`.

#[cfg(intercept)]
mod adopted;
mod outside;
#[cfg(target_os = "linux")]
mod sockets;
#[cfg(intercept)]
mod std_time;

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::panic::{UnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::{Mutex, mpsc};
use vt::test::{duplex, run, sweep};
use vt::time::{Duration, Instant};

use crate::harness::*;
use crate::kind::Kind::{Compact, Ordinary};

const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(24 * 3600);

fn simulate<T: Send + 'static>(seed: u64, f: impl FnOnce() -> T + Send + 'static) -> T {
    with_deadline(move || run(seed, f))
}

/// A sleep would move the virtual clock. A pinned `poll` goes to the kernel.
fn take_real_time(duration: Duration) {
    // SAFETY: the list of descriptors is empty.
    vt::pin(|| unsafe { libc::poll(std::ptr::null_mut(), 0, duration.as_millis() as i32) });
}

fn failure(f: impl FnOnce() + Send + UnwindSafe + 'static) -> String {
    panic_of(|| simulate(42, f))
}

#[test]
fn the_clock_jumps_to_each_deadline_exactly_and_stands_still_otherwise() {
    simulate(1, || {
        let start = Instant::now();
        let (woke, order) = mpsc::channel();
        for days in [3, 1, 365] {
            let woke = woke.clone();
            vt::spawn(move || {
                vt::sleep(days * DAY);
                take_real_time(MOMENT);
                woke.send(start.elapsed()).unwrap();
            });
        }
        assert!(order.recv_timeout(DAY / 2).is_err());
        assert_eq!(start.elapsed(), DAY / 2);
        drop(woke);
        assert_eq!(Vec::from_iter(order), [DAY, 3 * DAY, 365 * DAY]);
    });
}

/// Who did what, and when. `dawdle` takes real time.
fn history(seed: u64, dawdle: Duration) -> Vec<(u32, Duration)> {
    simulate(seed, move || {
        let (start, log) = (Instant::now(), Mutex::new(Vec::new()));
        let note = |who| log.lock().unwrap().push((who, start.elapsed()));
        let (sender, receiver) = mpsc::sync_channel(1);
        vt::scope(|scope| {
            for who in 0..4 {
                let sender = sender.clone();
                scope.spawn(move || {
                    for call in 0..60 {
                        take_real_time(dawdle * u32::from(call % 30 == 10));
                        note(who);
                    }
                    vt::blocking(|| note(10 + who));
                    vt::sleep(SECOND * (who % 2));
                    scope
                        .spawn(move || sender.send(20 + who))
                        .join()
                        .unwrap()
                        .unwrap();
                });
            }
            drop(sender);
            receiver.iter().for_each(note);
        });
        log.into_inner().unwrap()
    })
}

#[test]
fn one_seed_gives_one_order_however_long_things_really_take() {
    let orders = (0..10).map(|seed| {
        let order = history(seed, Duration::ZERO);
        assert_eq!(order, history(seed, Duration::from_millis(2)));
        order
    });
    assert_eq!(BTreeSet::from_iter(orders).len(), 10);
}

#[test]
fn seeds_reach_every_order_of_three_threads_even_when_they_are_joined_in_order() {
    let order = || {
        let next = Arc::new(AtomicU32::new(0));
        let turn = |next: Arc<AtomicU32>| vt::spawn(move || next.fetch_add(1, SeqCst));
        join_all([next.clone(), next.clone(), next].map(turn))
    };
    let orders = BTreeSet::from_iter((0..100).map(|seed| simulate(seed, order)));
    assert_eq!(orders.len(), 6);
}

#[test]
fn the_seed_decides_between_the_ready_arms_of_a_select() {
    let choose = || {
        let (sender, receiver) = vt::sync::channel::unbounded();
        sender.send(()).unwrap();
        vt::select! {
            recv(receiver) -> _ => "first",
            recv(receiver) -> _ => "second",
        }
    };
    let choices = || Vec::from_iter((0..20).map(|seed| simulate(seed, choose)));
    assert_eq!(choices(), choices());
    assert_eq!(BTreeSet::from_iter(choices()).len(), 2);
}

fn lose_an_update() {
    let total = Mutex::new(0);
    let add = || {
        let seen = *total.lock().unwrap();
        *total.lock().unwrap() = seen + 1;
    };
    vt::scope(|scope| drop([scope.spawn(add), scope.spawn(add)]));
    assert_eq!(total.into_inner().unwrap(), 2, "an update was lost");
}

#[test]
fn a_sweep_finds_a_race_and_prints_a_seed_that_replays_it() {
    let exit = in_process(&[], || sweep(0..500, lose_an_update));
    let exit = exit.said("an update was lost");
    let seed = exit.stderr.split("with seed ").nth(1).unwrap();
    let seed = seed.split(' ').next().unwrap().parse().unwrap();
    catch_unwind(|| simulate(seed, lose_an_update)).unwrap_err();
}

#[test]
fn the_variable_replaces_a_sweeps_seeds() {
    in_process(&[("VT_SEED", "17")], || sweep(0..5, || unwind("always"))).said("with seed 17 ");
}

#[test]
fn spaces_round_the_variable_do_not_matter() {
    in_process(&[("VT_SEED", " 17\r")], || sweep(0..5, || unwind("always"))).said("with seed 17 ");
}

#[test]
fn an_empty_variable_leaves_a_sweep_its_own_seeds() {
    in_process(&[("VT_SEED", "")], || sweep(3..5, || unwind("always"))).said("with seed 3 ");
}

#[test]
fn a_variable_that_names_no_seed_is_an_error() {
    in_process(&[("VT_SEED", "5..5")], || sweep(0..5, || ()))
        .said("VT_SEED = \"5..5\" makes no sense");
}

#[test]
fn a_deadlock_panics_with_the_seed_and_a_dump() {
    let report = failure(|| {
        let lock = Mutex::new(());
        let _held = lock.lock();
        vt::scope(|scope| scope.spawn(|| drop(lock.lock())).join().unwrap());
    });
    for part in ["seed 42", "virtual threads: 2", "waits for", "in mutex"] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn a_deadline_beyond_the_timers_reach_is_a_deadlock() {
    assert!(failure(|| vt::sleep(1000 * 365 * DAY)).contains("deadlock"));
}

#[test]
fn a_pinned_wait_takes_virtual_time_or_is_a_deadlock() {
    let report = failure(|| {
        let start = Instant::now();
        vt::pin(|| vt::sleep(DAY));
        assert_eq!(start.elapsed(), DAY);
        vt::pin(|| vt::spawn(|| ()).join().unwrap());
    });
    assert!(report.contains("1 pinned"), "{report}");
}

#[test]
fn threads_that_are_left_may_finish_but_not_stay() {
    let finished = Flag::default();
    let flag = finished.clone();
    simulate(1, || {
        drop(vt::spawn(move || (vt::yield_now(), flag.raise())))
    });
    assert!(finished.is_raised());

    let report = failure(|| drop(vt::spawn(|| wait_until(|| false))));
    assert!(report.contains("left threads parked"), "{report}");
}

#[test]
fn a_panic_in_a_detached_thread_fails_the_run() {
    let dropped_first = failure(|| {
        let builder = vt::Builder::new().name("lost".into());
        drop(builder.spawn(|| unwind("oops")));
        vt::sleep(SECOND);
    });
    for part in ["seed 42", "a detached thread panicked: oops", "lost"] {
        assert!(dropped_first.contains(part), "{dropped_first}");
    }
    let dropped_last = failure(|| {
        let _handle = vt::spawn(|| unwind("oops"));
        vt::sleep(SECOND);
    });
    let after_the_return = failure(|| drop(vt::spawn(|| unwind("oops"))));
    for report in [dropped_last, after_the_return] {
        assert!(report.contains("a detached thread panicked"), "{report}");
    }
}

#[test]
fn a_panic_that_a_joiner_or_a_scope_gets_does_not_fail_the_run() {
    simulate(1, || {
        vt::spawn(|| unwind("joined")).join().unwrap_err();
        let in_scope = || vt::scope(|scope| drop(scope.spawn(|| unwind("scoped"))));
        catch_unwind(in_scope).unwrap_err();
    });
}

#[test]
fn the_shortest_sleep_ends_at_the_start_of_a_run() {
    let slept = simulate(1, || {
        let start = Instant::now();
        vt::sleep(Duration::from_nanos(1));
        start.elapsed()
    });
    assert_eq!(slept, Duration::from_nanos(1));
}

#[test]
fn a_blocking_call_can_wait_for_another_thread_on_virtual_time() {
    simulate(1, || {
        let sleeper = vt::spawn(|| vt::sleep(DAY));
        vt::blocking(|| sleeper.join().unwrap());
        assert_eq!(vt::metrics().compensators, 0);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn runs_that_pass_leave_no_descriptor_behind() {
    in_process(&[], || {
        let work = || drop(join_all((0..9).map(|_| vt::spawn(vt::yield_now))));
        sweep(0..1, work);
        let before = open_descriptors();
        sweep(0..30, work);
        assert_eq!(open_descriptors(), before);
    })
    .succeeded();
}

fn echo_through_a_narrow_stream() {
    let (client, server) = duplex(3);
    let sent: Vec<u8> = (0..=255).collect();
    let mut echoed = Vec::new();
    vt::scope(|scope| {
        scope.spawn(move || io::copy(&mut &server, &mut &server).unwrap());
        scope.spawn(|| {
            (&client).write_all(&sent).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        (&client).read_to_end(&mut echoed).unwrap();
    });
    assert_eq!(echoed, sent);
}

#[test]
fn a_duplex_stream_carries_every_byte_in_order() {
    with_deadline(|| sweep(0..20, echo_through_a_narrow_stream));
    everywhere(echo_through_a_narrow_stream);
}

#[test]
fn a_duplex_stream_times_out_and_closes_as_a_socket_does() {
    simulate(1, || {
        let (start, (mut near, mut far)) = (Instant::now(), duplex(2));
        near.set_read_timeout(Some(Duration::ZERO)).unwrap_err();
        near.set_read_timeout(Some(SECOND)).unwrap();
        near.set_write_timeout(Some(DAY)).unwrap();
        assert_eq!(error_kind(near.read(&mut [0])), ErrorKind::WouldBlock);
        assert_eq!(error_kind(near.write_all(b"abc")), ErrorKind::WouldBlock);
        assert_eq!(start.elapsed(), SECOND + DAY);

        let clone = near.try_clone().unwrap();
        drop(near);
        far.write_all(b"x").unwrap();
        drop(clone);
        assert_eq!(error_kind(far.write(b"y")), ErrorKind::BrokenPipe);
        assert_eq!(io::read_to_string(far).unwrap(), "ab");
    });
}

#[test]
fn every_kind_runs_on_virtual_time() {
    simulate(1, || {
        let started = Instant::now();
        join_all([Ordinary, Compact, Compact].map(|kind| kind.spawn(|| vt::sleep(AGES))));
        assert_eq!(started.elapsed(), AGES);
    });
}

#[test]
fn a_checked_timeout_tells_of_a_wait_that_it_could_not_end() {
    let outcomes = vt::test::run(0, || {
        let sleep_for = |moments: u32| (vt::sleep(moments * MOMENT), moments).1;
        [1, 2, 5].map(|moments| {
            vt::timeout_checked(2 * MOMENT, || sleep_for(moments))
                .map_err(|overrun| (overrun.value, overrun.late_by))
        })
    });
    assert_eq!(
        outcomes,
        [Ok(1), Err((2, Duration::ZERO)), Err((5, 3 * MOMENT))]
    );
}
