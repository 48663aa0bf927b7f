//! Doing something useful while an answer is on its way.

use std::sync::{Arc, Mutex};

use ch03_virtual_threads as vt;

/// Call this with the answer, from any thread.
pub type Reply = Box<dyn FnOnce(u32) + Send>;

/// Starts a request, runs `meanwhile`, and returns the request's answer.
pub fn overlap(start: impl FnOnce(Reply), meanwhile: impl FnOnce()) -> u32 {
    let slot = Arc::new(Mutex::new(None));
    let (theirs, asker) = (Arc::clone(&slot), vt::current());
    start(Box::new(move |answer| {
        *theirs.lock().unwrap() = Some(answer);
        asker.unpark();
    }));

    meanwhile();

    // FAULT
    // The slot is the truth. Any wait in `meanwhile` may have used the permit up, or
    // left one that has nothing to do with us.
    loop {
        let answer = slot.lock().unwrap().take();
        match answer {
            Some(answer) => return answer,
            None => vt::park(),
        }
    }
    //| vt::park();
    //| let answer = slot.lock().unwrap().take();
    //| answer.expect("we were unparked, so there is an answer")
    // END
}
