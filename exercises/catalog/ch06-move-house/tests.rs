use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use ch06_scheduler as vt;
use vt::oneshot::{self, Receiver};
use vt::state::State;

use super::exercise::journey;

fn outcome<T>(receiver: Receiver<T>) -> T {
    support::waiting("the root", "the journey's outcome", || receiver.receive())
}

fn carrier() -> String {
    std::thread::current().name().unwrap().to_owned()
}

mod behaviour {
    use super::*;

    #[test]
    fn each_leg_starts_where_the_last_ended() {
        let leg = |mut seen: Vec<usize>| {
            assert!(vt::current().is_virtual(), "a leg ran on an OS thread");
            seen.push(seen.len());
            vt::yield_now();
            match seen.len() {
                4 => Break(seen),
                _ => Continue(seen),
            }
        };
        let seen = vt::run_on(2, move || outcome(journey(Vec::new(), leg)));
        assert_eq!(seen.unwrap(), [0, 1, 2, 3]);
    }

    #[test]
    fn it_returns_before_the_first_leg_ends() {
        vt::run(|| {
            let (open, gate) = oneshot::channel();
            let wait = |gate: Receiver<u8>| {
                let value = support::waiting("a leg", "`journey` to return", || gate.receive());
                Break(value)
            };
            let receiver = journey(gate, wait);
            open.send(7);
            assert_eq!(outcome(receiver).unwrap(), 7);
        });
    }

    #[test]
    fn it_escapes_from_a_blocked_carrier() {
        vt::run_on(2, || {
            // std's channels block the carrier, which is how this test steers threads.
            let (arrive, arrival) = mpsc::channel();
            let (leave, told_to_leave) = mpsc::channel::<()>();
            let blocked = Arc::new(AtomicBool::new(false));

            // We hold one carrier, so the squatter makes its home on the other.
            let (wake, woken) = oneshot::channel();
            let theirs = blocked.clone();
            vt::spawn(move || {
                arrive.send(carrier()).unwrap();
                woken.receive();
                theirs.store(true, SeqCst);
                arrive.send(carrier()).unwrap();
                let block = || told_to_leave.recv();
                _ = support::waiting(
                    "a squatter",
                    "the end, blocking the first leg's carrier",
                    block,
                );
            });
            let first_home = arrival.recv().unwrap();

            // The journey starts there too, and its first leg wakes the squatter.
            let receiver = journey(Some(wake), move |wake| {
                if let Some(wake) = wake {
                    wake.send(());
                }
                match blocked.load(SeqCst) {
                    true => Break(carrier()),
                    false => Continue(None),
                }
            });
            support::waiting("the root", "the squatter's turn", || arrival.recv()).unwrap();
            assert_ne!(outcome(receiver).unwrap(), first_home);
            drop(leave);
        });
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_later_legs_panic_is_the_outcome() {
        let leg = |count: u8| match count {
            3 => std::panic::panic_any(count),
            9 => Break(()),
            _ => Continue(count + 1),
        };
        let payload = vt::run(move || outcome(journey(0, leg))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&3_u8));
    }

    #[test]
    fn finished_legs_do_not_pile_up() {
        let leg = |mut threads: Vec<vt::Thread>| {
            threads.push(vt::current());
            match threads.len() {
                200 => Break(
                    threads
                        .iter()
                        .filter(|t| t.state() != State::Finished)
                        .count(),
                ),
                _ => Continue(threads),
            }
        };
        let alive = vt::run(move || outcome(journey(Vec::new(), leg))).unwrap();
        assert!(alive <= 2, "{alive} of 200 legs still have a live thread");
    }
}
