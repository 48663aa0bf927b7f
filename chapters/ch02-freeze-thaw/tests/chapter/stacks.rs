//! The pool and its guards.

use std::collections::HashSet;

use ch02_freeze_thaw::memory::{Mapping, is_readable};
use ch02_freeze_thaw::{Guard, Stack};

#[test]
fn every_stack_is_distinct_and_guarded() {
    let stacks: Vec<_> = (0..200).map(|_| Stack::take().unwrap()).collect();
    assert_eq!(stacks.iter().map(Stack::top).collect::<HashSet<_>>().len(), 200);
    for stack in &stacks {
        let readable = |below| is_readable(stack.top().wrapping_sub(below)).unwrap();
        assert!(readable(1) && readable(Stack::SIZE));
        assert!(
            !readable(Stack::SIZE + 1) && !readable(Stack::SIZE + Guard::SIZE),
            "a stack has no guard: the memory below it can be read, so an overflow would \
             write on the next stack"
        );
    }
}

#[test]
fn stacks_are_used_again() {
    let tops: HashSet<_> = (0..10_000).map(|_| Stack::take().unwrap().top()).collect();
    assert!(tops.len() < 1_000, "{} different stacks", tops.len());
}

#[test]
fn the_fallback_guard_works() {
    assert!(Guard::Protect.works().unwrap());
}

#[test]
fn a_mapping_that_the_kernel_refuses_is_an_error() {
    let is_refused = Mapping::new(usize::MAX / 2).is_err();
    assert!(is_refused, "`mmap` reports a failure with `MAP_FAILED`, which is not null");
}
