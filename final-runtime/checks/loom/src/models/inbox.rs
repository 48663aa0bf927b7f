use std::collections::VecDeque;
use std::rc::Rc;

use loom::sync::Notify;

use super::{check, share};
use crate::inbox::{Doorbell, Inbox};

#[test]
fn a_carrier_never_sleeps_on_mail() {
    check(4, || {
        let shared = Rc::new((Inbox::new(), Notify::new()));
        for letter in [1, 2] {
            share(&shared, move |(inbox, doorbell)| {
                if inbox.send(Some(letter)) == Doorbell::Ring {
                    doorbell.notify();
                }
            });
        }
        let (inbox, doorbell) = &*shared;
        let mut mail = VecDeque::new();
        while mail.len() < 2 {
            inbox.sleep_unless_mail(|| doorbell.wait());
            inbox.collect(&mut mail);
        }
        assert!(mail == [1, 2] || mail == [2, 1]);
    });
}
