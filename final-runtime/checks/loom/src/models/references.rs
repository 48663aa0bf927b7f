use std::rc::Rc;

use super::{Data, check, share};
use crate::cancel_flag::{Flag, Listeners};
use crate::references::{References, has_more_than};
use crate::util::shim::Arc;

#[test]
fn one_holder_frees_a_header_after_all_the_others_have_used_it() {
    check(4, || {
        let shared = Rc::new((References::new(2), <[Data; 2]>::default()));
        let finish = |(references, parts): &(References, [Data; 2]), part: usize| {
            references.add();
            parts[part].add(1);
            assert!(!references.remove());
            references.remove().then(|| parts[0].get() + parts[1].get())
        };
        let other = share(&shared, move |shared| finish(shared, 0));
        assert_eq!(finish(&shared, 1).xor(other.join()), Some(2));
    });
}

#[test]
fn a_thread_that_has_the_only_handle_sees_a_cancel_made_through_another() {
    check(4, || {
        let [mine, theirs] = Arc::pair(Flag::default());
        loom::thread::spawn(move || {
            drop(Listeners::<()>::new().raise(theirs.get()));
            theirs.release();
        });
        assert!(has_more_than(1, &mine) || mine.get().is_raised());
    });
}
