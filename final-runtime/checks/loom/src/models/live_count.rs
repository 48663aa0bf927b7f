use std::rc::Rc;

use super::{Data, check, share};
use crate::live_count::{Counter, LiveCount};

#[test]
fn the_count_is_zero_only_when_all_have_ended() {
    check(4, || {
        let shared = Rc::new((<[Counter; 2]>::default(), Data::default()));
        shared.0[0].count_spawn();
        let for_child = Rc::clone(&shared);
        // The parent, on one carrier, spawns a child that the other steals.
        share(&shared, move |(counters, _)| {
            counters[0].count_spawn();
            share(&for_child, |(counters, work)| {
                work.add(1);
                counters[1].count_ending();
            });
            counters[0].count_ending();
        });
        if LiveCount::sum(shared.0.iter()).live() == 0 {
            assert_eq!(shared.1.get(), 1);
        }
    });
}
