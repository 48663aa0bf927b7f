use super::exercise::Slot;

mod behaviour {
    use super::*;

    #[test]
    fn it_holds_one_value_at_a_time() {
        let slot = Slot::empty();
        assert_eq!(slot.take(), None);
        assert_eq!([slot.put(1), slot.put(2)], [Ok(()), Err(2)]);
        assert_eq!([slot.take(), slot.take()], [Some(1), None]);
        assert_eq!((slot.put(3), slot.take()), (Ok(()), Some(3)));
    }
}
