//! crossbeam-deque has no loom hooks, so a flag with relaxed orderings stands in for a
//! deque of one entry, and the protocol gets no ordering from it.

use std::rc::Rc;

use super::{Data, check, share};
use crate::completion::Completion;
use crate::shim::{AtomicBool, Ordering::Relaxed};
use crate::state::State;
use crate::thread::Wait;

struct Child {
    is_queued: AtomicBool,
    state: State,
    runs: Data,
    completion: Completion<u32>,
}

impl Child {
    fn spawn() -> Rc<Self> {
        Rc::new(Self {
            is_queued: AtomicBool::new(true),
            state: State::default(),
            runs: Data::default(),
            completion: Completion::new(),
        })
    }

    fn run_unless_claimed(&self) {
        if self.state.claim() {
            let runs = self.runs.add(1);
            // SAFETY: the claim makes this the only producer. If it did not, the line
            // above would have failed the model.
            unsafe {
                self.completion.store(runs);
                self.completion.finish();
            }
        }
    }

    fn steal(&self) {
        if self.is_queued.swap(false, Relaxed) {
            self.run_unless_claimed();
        }
    }
}

#[test]
fn a_child_runs_once_between_its_joiner_and_two_thieves() {
    check(3, || {
        let child = Child::spawn();
        let thieves = [(); 2].map(|()| share(&child, Child::steal));
        child.run_unless_claimed();
        // SAFETY: this is the only owner, and it keeps to the order.
        let result = unsafe {
            child.completion.wait(&Wait::FOREVER).unwrap();
            child.completion.take_result()
        };
        thieves.into_iter().for_each(|thief| thief.join());
        assert_eq!((result, child.runs.get()), (Some(1), 1));
    });
}
