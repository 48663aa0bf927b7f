use std::rc::Rc;

use super::{Data, check, share};
use crate::census::{Census, Tally};

#[test]
fn the_census_finds_none_alive_only_when_all_have_ended() {
    check(4, || {
        let shared = Rc::new((<[Tally; 2]>::default(), Data::default()));
        shared.0[0].count_spawns(1);
        let for_child = Rc::clone(&shared);
        // The parent, on one carrier, spawns a child that the other steals.
        share(&shared, move |(tallies, _)| {
            tallies[0].count_spawns(1);
            share(&for_child, |(tallies, work)| {
                work.add(1);
                tallies[1].count_endings(1);
            });
            tallies[0].count_endings(1);
        });
        if Census::take(shared.0.iter()).live() == 0 {
            assert_eq!(shared.1.get(), 1);
        }
    });
}
