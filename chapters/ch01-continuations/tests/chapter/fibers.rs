//! The hand-made switch.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ch01_continuations::{Fiber, Link, Status};

fn fiber(body: fn(&Link)) -> Fiber {
    let memory = vec![0_u128; 64 * 1024].leak();
    // SAFETY: a megabyte is ample for these tests, and is never freed or shared.
    unsafe { Fiber::new(memory.as_mut_ptr_range().end.cast(), body) }
}

/// Keeps integers and floats alive across `pause`: in registers, when optimised.
fn churn(seed: u32, mut pause: impl FnMut()) -> (u64, f64) {
    let (mut a, mut b, mut x) = (u64::from(black_box(seed)), 1, f64::from(seed));
    for _ in 0..20 {
        pause();
        (a, b, x) = (b, a + b, x * 1.5 + 1.0);
    }
    (b, x)
}

#[test]
fn both_sides_keep_their_values() {
    let mut fiber =
        fiber(|link| assert_eq!(churn(3, || link.suspend()), churn(3, || ())));
    let here = churn(7, || assert_eq!(fiber.resume(), Status::Suspended));
    assert_eq!(here, churn(7, || ()));
    assert_eq!(fiber.resume(), Status::Finished);
}

#[test]
fn the_new_stack_is_aligned_and_a_backtrace_ends_on_it() {
    let mut fiber = fiber(|_| {
        let aligned = 0_u128;
        assert_eq!(black_box(&raw const aligned).addr() % 16, 0);
        assert_eq!(Backtrace::force_capture().status(), BacktraceStatus::Captured);
    });
    assert_eq!(fiber.resume(), Status::Finished);
}

#[test]
fn a_panic_crosses_the_switch_and_finishes_the_fiber() {
    let mut fiber = fiber(|_| panic!("boom"));
    for message in ["boom", "resumed a finished fiber"] {
        let payload = catch_unwind(AssertUnwindSafe(|| fiber.resume())).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&message));
    }
}
