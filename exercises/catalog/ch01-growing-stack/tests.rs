use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use ch01_continuations::{Continuation, Status, suspend};

use super::exercise::with_room;
use super::given::{DefaultStack, ROOM, SEGMENT, segments_made};

/// Recurses with 4 KiB in each frame, calls `bottom`, and counts the frames.
fn descend(depth: usize, bottom: fn()) -> usize {
    with_room(move || {
        let frame = [1_u8; 4096];
        let frame = black_box(&frame);
        if depth == 0 {
            bottom();
            return 0;
        }
        descend(depth - 1, bottom) + usize::from(black_box(frame)[0])
    })
}

/// Enough to cross several segments.
const DEEP: usize = 3 * SEGMENT / 4096;

/// Call it where there is known to be room.
#[track_caller]
fn assert_runs_in_place() {
    let before = segments_made();
    with_room(|| ());
    assert_eq!(
        segments_made(),
        before,
        "made a segment, with room to spare"
    );
}

mod behaviour {
    use super::*;

    #[test]
    fn the_result_comes_back() {
        assert_eq!(with_room(|| String::from("back")), "back");
        assert_eq!(segments_made(), 1, "a thread's own stack is no segment");
    }

    #[test]
    fn recursion_outgrows_any_one_stack() {
        let mut task = Continuation::new(|| assert_eq!(descend(3000, || ()), 3000));
        assert_eq!(task.resume(), Status::Finished);
    }

    #[test]
    fn a_segment_is_used_until_it_is_nearly_full() {
        descend(DEEP, || ());
        let made = segments_made();
        assert!(made <= 12, "{made} segments, for frames that fill about 5");
    }

    #[test]
    fn a_suspend_passes_through_every_segment() {
        let mut task = Continuation::new(|| {
            let twice = || (0..2).for_each(|_| suspend());
            assert_eq!(descend(DEEP, twice), DEEP);
        });
        let statuses = [Status::Suspended, Status::Suspended, Status::Finished];
        for expected in statuses {
            assert_eq!(task.resume(), expected);
        }
    }
}

mod edge {
    use super::*;

    #[inline(never)]
    fn use_most_of_the_room() {
        black_box(&mut [0_u8; ROOM - 8192]);
    }

    #[test]
    fn the_promised_room_is_there_at_every_depth() {
        for depth in 0..SEGMENT / 4096 {
            assert_eq!(descend(depth, use_most_of_the_room), depth);
        }
    }

    #[test]
    fn a_segment_is_known_again_after_a_return() {
        with_room(|| {
            descend(DEEP, || ());
            assert_runs_in_place();
        });
    }

    #[test]
    fn a_segment_is_known_again_after_a_panic() {
        with_room(|| {
            let fall = || descend(DEEP, || panic!("a panic that this test expects"));
            assert!(support::panics(fall));
            assert_runs_in_place();
        });
    }

    #[test]
    fn continuations_take_turns() {
        let body = || {
            suspend();
            assert_runs_in_place();
            descend(DEEP, suspend);
            assert_runs_in_place();
        };
        let mut tasks = [(); 3].map(|()| Continuation::new(move || with_room(body)));
        for expected in [Status::Suspended, Status::Suspended, Status::Finished] {
            assert_eq!(tasks.each_mut().map(Continuation::resume), [expected; 3]);
        }
    }

    #[test]
    fn a_stack_that_is_no_segment_is_not_trusted() {
        // One is mapped before the segment and one after, to lie on both sides of it.
        let small = || DefaultStack::new(ROOM / 2).unwrap();
        let earlier = small();
        let log = Rc::new(RefCell::new(Vec::new()));
        let made = log.clone();
        with_room(move || {
            for stack in [earlier, small()] {
                let made = made.clone();
                let body = move || made.borrow_mut().push(with_room(segments_made));
                Continuation::with_stack(stack, body).resume();
            }
        });
        assert_eq!(*log.borrow(), [2, 3], "each small stack needs a segment");
    }
}
