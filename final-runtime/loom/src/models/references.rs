use std::rc::Rc;

use super::{Data, check, share};
use crate::references::References;

#[test]
fn one_holder_frees_a_record_after_all_the_others_have_used_it() {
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
