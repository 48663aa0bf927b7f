use super::exercise::relocate;
use super::given::Slot::{Derived, Number, Pointer};
use super::given::{Maps, Pinned};

// Code addresses. Nothing describes the two native ones.
const EMPTY: usize = 1;
const COUNT: usize = 2;
const POINT: usize = 3;
const SCAN: usize = 4;
const NATIVE: usize = 8;
const OTHER_NATIVE: usize = 9;

fn maps() -> Maps {
    Maps::from([
        (EMPTY, vec![]),
        (COUNT, vec![Number, Number]),
        (POINT, vec![Pointer, Number]),
        (
            SCAN,
            vec![Derived { base: 1 }, Pointer, Derived { base: 1 }],
        ),
    ])
}

/// Moves a stack that was at the address 1000.
#[track_caller]
fn moved<const N: usize>(mut words: [usize; N], to: usize) -> [usize; N] {
    assert_eq!(relocate(&mut words, 1000, to, &maps()), Ok(()));
    words
}

mod behaviour {
    use super::*;

    #[test]
    fn a_pointer_to_a_local_moves_with_it() {
        assert_eq!(moved([POINT, 1016, 42], 5000), [POINT, 5016, 42]);
        assert_eq!(moved([POINT, 1016, 42], 200), [POINT, 216, 42]);
    }

    #[test]
    fn every_frame_is_adjusted() {
        assert_eq!(
            moved([POINT, 1048, 7, EMPTY, POINT, 1016, 8], 5000),
            [POINT, 5048, 7, EMPTY, POINT, 5016, 8]
        );
    }

    #[test]
    fn a_number_may_look_like_anything() {
        assert_eq!(moved([COUNT, 1008, 1016], 5000), [COUNT, 1008, 1016]);
        let lookalike = [COUNT, POINT, 1008, COUNT, NATIVE, 0];
        assert_eq!(moved(lookalike, 5000), lookalike);
    }

    #[test]
    fn only_pointers_into_the_frames_move() {
        for (before, after) in [(0, 0), (999, 999), (1000, 5000), (1023, 5023), (1024, 1024)] {
            assert_eq!(moved([POINT, before, 0], 5000), [POINT, after, 0]);
        }
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_derived_pointer_follows_its_base() {
        assert_eq!(
            moved([EMPTY, SCAN, 992, 1048, 1064, COUNT, 5, 6], 5000),
            [EMPTY, SCAN, 4992, 5048, 5064, COUNT, 5, 6],
            "the base moves, so both must, though they point outside the stack"
        );
        assert_eq!(
            moved([SCAN, 1008, 900, 1016], 5000),
            [SCAN, 1008, 900, 1016],
            "the base stays, so both must, though they point into the stack"
        );
    }

    #[test]
    fn a_derived_pointer_may_be_lower_than_the_distance_moved() {
        assert_eq!(
            moved([SCAN, 8, 1008, 1016], 200),
            [SCAN, 8_usize.wrapping_sub(800), 208, 216],
            "addresses wrap round"
        );
    }

    #[test]
    fn the_new_place_may_overlap_the_old() {
        assert_eq!(
            moved([SCAN, 1000, 1008, 1016], 1008),
            [SCAN, 1008, 1016, 1024]
        );
        assert_eq!(
            moved([SCAN, 1000, 1008, 1016], 1000),
            [SCAN, 1000, 1008, 1016]
        );
        assert_eq!(moved([], 5000), []);
    }

    #[test]
    fn a_native_frame_pins_the_whole_stack() {
        let before = [POINT, 1016, 42, NATIVE, OTHER_NATIVE, POINT, 1016, 0];
        let mut words = before;
        let result = relocate(&mut words, 1000, 5000, &maps());
        assert_eq!(result, Err(Pinned { code: NATIVE }));
        assert_eq!(words, before, "the stack is staying, but was changed");
    }
}
