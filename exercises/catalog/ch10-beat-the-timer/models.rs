use super::exercise::channel;
use super::{model, thread};

#[test]
fn the_sender_wakes_the_receiver() {
    model(|| {
        let (sender, _timer, receiver) = channel();
        thread::spawn_named("sender", || assert_eq!(sender.send(7), Ok(())));
        assert_eq!(receiver.receive(), Some(7));
    });
}

#[test]
fn the_timer_wakes_the_receiver() {
    model(|| {
        let (_sender, timer, receiver) = channel::<u8>();
        thread::spawn_named("timer", || assert!(timer.expire()));
        assert_eq!(receiver.receive(), None);
    });
}

#[test]
fn a_stray_unpark_decides_nothing() {
    model(|| {
        let (sender, _timer, receiver) = channel();
        thread::current().unpark();
        thread::spawn_named("sender", || assert_eq!(sender.send(7), Ok(())));
        assert_eq!(receiver.receive(), Some(7));
    });
}

#[test]
fn all_three_agree_on_who_won() {
    model(|| {
        let (sender, timer, receiver) = channel();
        let sender = thread::spawn_named("sender", || sender.send(7));
        let timer = thread::spawn_named("timer", || timer.expire());
        let outcome = (
            receiver.receive(),
            sender.join().unwrap(),
            timer.join().unwrap(),
        );
        assert!(
            matches!(outcome, (Some(7), Ok(()), false) | (None, Err(7), true)),
            "`receive`, `send` and `expire` returned {outcome:?}"
        );
    });
}
