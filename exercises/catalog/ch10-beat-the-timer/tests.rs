//! One thread at a time. The races are in the models.

use super::exercise::channel;

mod behaviour {
    use super::*;

    #[test]
    fn a_value_sent_in_time_arrives() {
        let (sender, timer, receiver) = channel();
        assert_eq!(sender.send("reply"), Ok(()));
        assert!(!timer.expire());
        assert_eq!(
            support::waiting("the test", "the reply", || receiver.receive()),
            Some("reply")
        );
    }

    #[test]
    fn a_late_value_comes_back() {
        let (sender, timer, receiver) = channel();
        assert!(timer.expire());
        assert_eq!(sender.send("reply"), Err("reply"));
        assert_eq!(
            support::waiting("the test", "the timeout", || receiver.receive()),
            None
        );
    }

    #[test]
    fn a_value_that_nobody_receives_is_dropped() {
        let value = std::sync::Arc::new(());
        let (sender, timer, receiver) = channel();
        assert!(sender.send(value.clone()).is_ok());
        drop((timer, receiver));
        assert_eq!(std::sync::Arc::strong_count(&value), 1);
    }
}
