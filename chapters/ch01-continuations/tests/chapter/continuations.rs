//! How a continuation behaves, on whatever stack `crate::continuation` gives it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use ch01_continuations::Status::{Finished, Suspended};
use ch01_continuations::suspend;

use crate::continuation;

#[test]
fn suspends_at_any_depth_and_keeps_its_locals() {
    fn sum(n: u32) -> u32 {
        suspend();
        if n == 0 { 0 } else { n + sum(n - 1) }
    }
    let mut summing = continuation(|| assert_eq!(sum(100), 5050));
    assert!((0..=100).all(|_| summing.resume() == Suspended));
    assert_eq!(summing.resume(), Finished);
}

#[test]
fn suspend_stops_the_innermost_continuation() {
    let mut outer = continuation(|| {
        let mut inner = continuation(suspend);
        assert_eq!(inner.resume(), Suspended);
        suspend();
        assert_eq!(inner.resume(), Finished);
    });
    assert_eq!([outer.resume(), outer.resume()], [Suspended, Finished]);
}

#[test]
fn a_panic_reaches_the_resumer_and_leaves_no_yielder_behind() {
    let mut failing = continuation(|| panic!("boom"));
    let payload = catch_unwind(AssertUnwindSafe(|| failing.resume())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"boom"));
    assert!(catch_unwind(suspend).is_err());
}

#[test]
fn dropping_frees_an_unstarted_body_but_leaves_live_frames_alone() {
    for (resumes, owners_left) in [(0, 1), (1, 2), (2, 1)] {
        let shared = Rc::new(RefCell::new(()));
        let captured = Rc::clone(&shared);
        let mut holding = continuation(move || {
            let _borrow = captured.borrow();
            suspend();
        });
        (0..resumes).for_each(|_| _ = holding.resume());
        drop(holding);
        assert_eq!(Rc::strong_count(&shared), owners_left);
    }
}

#[test]
fn a_body_may_capture_a_large_value() {
    let large = [7_u8; 4096];
    let mut holding = continuation(move || assert!(large.iter().all(|&byte| byte == 7)));
    assert_eq!(holding.resume(), Finished);
}
