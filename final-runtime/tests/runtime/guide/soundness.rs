use std::cell::RefCell;
use std::time::Duration;

use final_runtime as vt;

#[test]
fn a_thread_local_may_stay_borrowed_across_a_park() {
    // ANCHOR: own
    thread_local!(static STEPS: RefCell<Vec<u32>> = RefCell::default());

    let start = |number| {
        vt::spawn(move || {
            STEPS.with_borrow_mut(|steps| {
                steps.push(number);
                vt::sleep(Duration::from_millis(1));
                steps.push(number);
            });
            STEPS.take()
        })
    };
    let (first, second) = (start(1), start(2));
    assert_eq!(first.join().unwrap(), [1, 1]);
    assert_eq!(second.join().unwrap(), [2, 2]);
    // ANCHOR_END: own
}
