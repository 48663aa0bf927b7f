use std::cell::{Cell, UnsafeCell};

use corosensei::stack::{DefaultStack, Stack};

use super::exercise::{Context, Entry, switch};
use super::given::{REGISTERS, stack_pointer, switch_with};

/// The test's own context. The others run on stacks of their own.
const TEST: usize = 0;

thread_local! {
    static CONTEXTS: [UnsafeCell<Context>; 3] = Default::default();
    static SEEN: Cell<usize> = const { Cell::new(0) };
}

fn context(index: usize) -> *mut Context {
    CONTEXTS.with(|contexts| contexts[index].get())
}

/// Makes a context ready to run `entry`, on a stack that is never freed.
fn prepare(index: usize, entry: Entry) -> usize {
    let top = Box::leak(Box::new(DefaultStack::default())).base().get();
    // SAFETY: `top` ends a page-aligned megabyte, and nothing is using the context.
    unsafe { context(index).write(Context::new(top as *mut u8, entry)) };
    top
}

fn go(from: usize, to: usize, message: usize) -> usize {
    // SAFETY: each test goes only to a context that is new or has just been saved.
    unsafe { switch(context(from), context(to), message) }
}

/// Answers each message with the sum of all so far.
extern "C" fn adder(mut message: usize) -> ! {
    SEEN.set(message);
    let mut sum = 0_usize;
    loop {
        sum = sum.wrapping_add(message);
        message = go(1, TEST, sum);
    }
}

extern "C" fn report_stack(_: usize) -> ! {
    SEEN.set(stack_pointer());
    loop {
        go(1, TEST, 0);
    }
}

mod behaviour {
    use super::*;

    #[test]
    fn a_new_context_runs_on_its_own_stack() {
        let top = prepare(1, report_stack);
        go(TEST, 1, 0);
        let sp = SEEN.get();
        assert_ne!(sp, 0, "`switch` returned without running `entry`");
        let inside = (top - 4096..top).contains(&sp);
        assert!(inside, "`entry` ran at {sp:#x}, not just below {top:#x}");
    }

    #[test]
    fn the_first_message_is_the_argument() {
        prepare(1, adder);
        go(TEST, 1, 1234);
        assert_eq!(SEEN.get(), 1234, "the argument that `entry` got");
    }

    #[test]
    fn later_messages_are_results() {
        prepare(1, adder);
        assert_eq!([5, 10, 100].map(|n| go(TEST, 1, n)), [5, 15, 115]);
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_new_stack_is_aligned() {
        prepare(1, report_stack);
        go(TEST, 1, 0);
        assert_eq!(SEEN.get() % 16, 0, "`entry` began on a misaligned stack");
    }

    #[test]
    fn every_preserved_register_survives() {
        extern "C" fn vandal(_: usize) -> ! {
            loop {
                let mut junk = [0xbad; REGISTERS.len()];
                // SAFETY: the test has just saved its context, and `junk` is long enough.
                unsafe { switch_with(context(1), context(TEST), junk.as_mut_ptr()) };
            }
        }
        prepare(1, vandal);
        let before: [usize; REGISTERS.len()] = std::array::from_fn(|index| 0x1000 + index);
        let mut after = before;
        // SAFETY: context 1 is new, and `after` is long enough.
        unsafe { switch_with(context(TEST), context(1), after.as_mut_ptr()) };
        for (index, name) in REGISTERS.iter().enumerate() {
            let (before, after) = (before[index], after[index]);
            assert!(before == after, "{name} was {before:#x}, and is {after:#x}");
        }
    }

    #[test]
    fn any_context_can_switch_to_any_other() {
        extern "C" fn double(mut n: usize) -> ! {
            loop {
                n = go(1, 2, n * 2);
            }
        }
        extern "C" fn add_one(mut n: usize) -> ! {
            loop {
                n = go(2, TEST, n + 1);
            }
        }
        prepare(1, double);
        prepare(2, add_one);
        for n in 0..10_000 {
            assert_eq!(go(TEST, 1, n), n * 2 + 1);
        }
    }
}
