//! Freezing and thawing.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use ch01_continuations::{Link, Status};
use ch02_freeze_thaw::{Compact, RunStack};

fn compact(run_stack: &Rc<RunStack>, body: impl FnOnce(&Link) + 'static) -> Compact {
    // SAFETY: no body in this file lends out its locals.
    unsafe { Compact::new(run_stack, body) }
}

#[test]
fn frames_and_pointers_into_them_survive_other_tenants() {
    let run_stack = RunStack::new().unwrap();
    let tenant = |id: u8| {
        compact(&run_stack, move |link| {
            let local = [id; 3000];
            let pointer = black_box(&local);
            link.suspend();
            assert_eq!(*pointer, [id; 3000]);
        })
    };
    let mut tenants: Vec<_> = (0..50).map(tenant).collect();
    assert!(tenants.iter_mut().all(|t| t.resume() == Status::Suspended));
    assert!(tenants.iter().all(|t| t.frozen_bytes() >= 3000));
    assert!(tenants.iter_mut().all(|t| t.resume() == Status::Finished));
    assert!(tenants.iter().all(|t| t.frozen_bytes() == 0));
}

#[test]
fn thawing_over_a_running_tenant_is_refused() {
    let run_stack = RunStack::new().unwrap();
    let mut inner = compact(&run_stack, |_| ());
    let mut outer = compact(&run_stack, move |_| _ = inner.resume());
    let payload = catch_unwind(AssertUnwindSafe(|| outer.resume())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"the run stack is occupied"));
    assert_eq!(compact(&run_stack, |_| ()).resume(), Status::Finished);
}
