use std::cell::Cell;
use std::rc::Rc;

use super::exercise::{Emitter, Generator};

fn count_to(last: u32) -> Generator<u32> {
    Generator::new(move |out| (1..=last).for_each(|n| out.emit(n)))
}

mod behaviour {
    use super::*;

    #[test]
    fn items_come_in_order() {
        assert_eq!(count_to(3).take(9).collect::<Vec<_>>(), [1, 2, 3]);
    }

    #[test]
    fn a_recursive_body_emits_from_any_depth() {
        fn ruler(height: u32, out: &Emitter<u32>) {
            if height > 0 {
                ruler(height - 1, out);
                out.emit(height);
                ruler(height - 1, out);
            }
        }
        let marks: Vec<_> = Generator::new(|out| ruler(3, out)).collect();
        assert_eq!(marks, [1, 2, 1, 3, 1, 2, 1]);
    }

    #[test]
    fn the_body_runs_no_further_than_it_must() {
        let reached = Rc::new(Cell::new(0));
        let seen = reached.clone();
        let mut steps = Generator::new(move |out| {
            for step in 1..=3 {
                reached.set(step);
                out.emit(step);
            }
        });
        assert_eq!(seen.get(), 0, "`new` ran the body");
        for step in 1..=3 {
            assert_eq!(steps.next(), Some(step));
            assert_eq!(seen.get(), step, "the body ran past its `emit`");
        }
        assert_eq!(steps.next(), None);
    }
}

mod edge {
    use support::panics;

    use super::*;

    #[test]
    fn the_end_is_for_ever() {
        let mut empty = count_to(0);
        assert_eq!([empty.next(), empty.next(), empty.next()], [None; 3]);
    }

    #[test]
    fn generators_nest_and_interleave() {
        let pairs = Generator::new(|out| {
            for pair in count_to(2).zip(count_to(3).skip(1)) {
                out.emit(pair);
            }
        });
        assert_eq!(pairs.collect::<Vec<_>>(), [(1, 2), (2, 3)]);
    }

    #[test]
    fn a_plain_suspend_is_not_the_end() {
        let words = Generator::new(|out| {
            out.emit("before");
            ch01_continuations::suspend();
            ch01_continuations::suspend();
            out.emit("after");
            ch01_continuations::suspend();
        });
        assert_eq!(words.collect::<Vec<_>>(), ["before", "after"]);
    }

    #[test]
    fn a_panic_comes_out_once() {
        let mut doomed = Generator::new(|out| {
            out.emit(1);
            panic!("the body's own panic, which this test expects");
        });
        assert_eq!(doomed.next(), Some(1));
        assert!(panics(|| doomed.next()), "the panic was swallowed");
        assert_eq!(doomed.next(), None);
    }
}
