//! A mailbox that hands each letter to one waiting receiver.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
// FAULT
use std::rc::Rc;
// END

use ch01_continuations::Link;

/// Where one receiver's letter is put.
type Slot = Cell<Option<u64>>;

/// The receivers that have no letter yet, oldest first.
#[derive(Default)]
pub struct Mailbox {
    // FAULT
    waiting: RefCell<VecDeque<Rc<Slot>>>,
    //| waiting: RefCell<VecDeque<*const Slot>>,
    // END
}

impl Mailbox {
    /// Suspends until a letter has come for this caller.
    pub fn receive(&self, link: &Link) -> u64 {
        // FAULT
        // On the heap, which stays put while the frames that point to it are away.
        let slot = Rc::new(Slot::new(None));
        self.waiting.borrow_mut().push_back(slot.clone());
        //| let slot = Slot::new(None);
        //| self.waiting.borrow_mut().push_back(&raw const slot);
        // END
        loop {
            link.suspend();
            if let Some(letter) = slot.take() {
                return letter;
            }
        }
    }

    /// Gives `letter` to the receiver that has waited longest, if there is one.
    pub fn send(&self, letter: u64) -> bool {
        let Some(slot) = self.waiting.borrow_mut().pop_front() else {
            return false;
        };
        // FAULT
        slot.set(Some(letter));
        //| // SAFETY: `receive` does not return until its slot is filled, so the slot
        //| // is still alive.
        //| unsafe { (*slot).set(Some(letter)) };
        // END
        true
    }
}
