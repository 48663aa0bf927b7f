use std::time::Duration;

use ch08_pinning::state::State;
use ch08_pinning::{self as vt, Reason, Recording};

use super::exercise::send_letter;

support::steering!(vt);

mod behaviour {
    use super::*;

    #[test]
    fn neighbours_get_their_own_letters() {
        let letters = vt::run(|| {
            let write = |customer: &'static str| {
                vt::spawn(move || {
                    let lookup = |field: &str| {
                        vt::yield_now();
                        wait_once();
                        format!("{customer}'s {field}")
                    };
                    let mut posted = String::new();
                    send_letter("To {name}: {bill}.", lookup, |letter| posted = letter);
                    posted
                })
            };
            ["A", "B"].map(write).map(|writer| writer.join().unwrap())
        });
        assert_eq!(
            letters,
            ["To A's name: A's bill.", "To B's name: B's bill."]
        );
    }

    #[test]
    fn posting_frees_the_carrier() {
        vt::run(|| {
            let mut state = None;
            send_letter("Hello.", |_| unreachable!(), |_| state = Some(wait_once()));
            assert_eq!(state, Some(State::Parked), "this is how `post` waited");
        });
    }
}

mod edge {
    use super::*;

    #[test]
    fn each_field_is_looked_up_once_on_the_same_thread() {
        vt::run(|| {
            let (caller, mut asked) = (vt::current().id(), Vec::new());
            let lookup = |field: &str| {
                asked.push((field.to_owned(), vt::current().id()));
                String::new()
            };
            send_letter("{a} and {b}", lookup, drop);
            assert_eq!(asked, [("a".into(), caller), ("b".into(), caller)]);
        });
    }

    #[test]
    fn an_event_blames_the_caller() {
        let recording = Recording::start(Duration::ZERO);
        let lookup = |_: &str| format!("{:?}", wait_once());
        let send = move || (line!(), send_letter("{a}", lookup, drop)).0;
        let line = vt::run(move || vt::spawn_named("blamed", send).join().unwrap());
        // There may be none: an answer that does not pin has nobody to blame.
        for event in recording
            .events()
            .iter()
            .filter(|event| event.thread == "blamed")
        {
            let at = event.pinned_at.unwrap();
            assert_eq!(
                (event.reason, at.file(), at.line()),
                (Reason::Native, file!(), line)
            );
        }
    }
}
