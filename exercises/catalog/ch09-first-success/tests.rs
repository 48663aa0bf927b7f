use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use ch09_context as vt;

use super::exercise::first_success;

support::steering!(vt);

type Outcome = Result<u32, &'static str>;
type Attempt<'a> = Box<dyn FnOnce() -> Outcome + Send + 'a>;

fn after<'a>(turns: usize, outcome: Outcome) -> Attempt<'a> {
    Box::new(move || {
        (0..turns).for_each(|_| vt::yield_now());
        outcome
    })
}

fn until_cancelled() -> Outcome {
    _ = support::waiting("a slow attempt", "cancellation", || {
        vt::try_sleep(Duration::MAX)
    });
    Err("cancelled")
}

mod behaviour {
    use super::*;

    #[test]
    fn a_success_cancels_the_slow_attempts() {
        let race = || {
            first_success(vec![
                Box::new(until_cancelled),
                after(3, Ok(7)),
                Box::new(until_cancelled),
            ])
        };
        assert_eq!(vt::run(race), Ok(7));
    }

    #[test]
    fn a_failure_cancels_nobody() {
        let careful = || {
            let_others_run();
            vt::checkpoint().map(|()| 7).map_err(|_| "cancelled")
        };
        let race = move || first_success(vec![after(0, Err("down")), Box::new(careful)]);
        assert_eq!(vt::run(race), Ok(7));
    }

    #[test]
    fn errors_come_in_the_order_of_the_attempts() {
        let race = || {
            first_success(vec![
                after(20, Err("a")),
                after(0, Err("b")),
                after(10, Err("c")),
            ])
        };
        assert_eq!(vt::run(race), Err(vec!["a", "b", "c"]));
    }
}

mod edge {
    use super::*;

    #[test]
    fn the_earliest_success_wins_wherever_it_is_listed() {
        let race = || first_success(vec![after(20, Ok(1)), after(0, Ok(2)), after(10, Ok(3))]);
        assert_eq!(vt::run(race), Ok(2));
    }

    #[test]
    fn no_attempts_give_no_errors() {
        assert_eq!(
            vt::run(|| first_success(Vec::<Attempt>::new())),
            Err(vec![])
        );
    }

    #[test]
    fn losers_tidy_up_before_it_returns() {
        vt::run(|| {
            let tidied = AtomicBool::new(false);
            let loser = || {
                let outcome = until_cancelled();
                let_others_run();
                tidied.store(true, SeqCst);
                outcome
            };
            assert_eq!(first_success(vec![Box::new(loser), after(0, Ok(7))]), Ok(7));
            assert!(tidied.load(SeqCst));
            assert_eq!(vt::checkpoint(), Ok(()));
        });
    }

    #[test]
    fn attempts_see_the_callers_scoped_values() {
        static SHARD: vt::ScopedValue<u32> = vt::ScopedValue::new("shard");
        let attempt = || SHARD.get().map(|shard| *shard).ok_or("unbound");
        assert_eq!(
            vt::run(move || SHARD.bind(7, || first_success(vec![attempt]))),
            Ok(7)
        );
    }

    #[test]
    fn cancelling_the_caller_cancels_the_attempts() {
        vt::run(|| {
            let mut outcome = None;
            let outer = vt::task_scope::<(), &'static str>(|scope| {
                scope.fork("caller", || {
                    outcome = Some(first_success(vec![until_cancelled; 2]));
                    Ok(())
                });
                let_others_run();
                Err("the client left")
            });
            assert_eq!(
                (outer, outcome),
                (Err("the client left"), Some(Err(vec!["cancelled"; 2])))
            );
        });
    }
}
