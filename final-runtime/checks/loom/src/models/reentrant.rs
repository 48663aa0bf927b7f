use std::rc::Rc;

use super::{Data, check, share};
use crate::raw_reentrant::RawReentrantLock;

#[test]
fn a_thread_gets_in_again_while_it_holds_the_lock_and_not_after() {
    fn visit((lock, data): &(RawReentrantLock, Data)) {
        lock.lock();
        lock.lock();
        lock.unlock();
        data.add(1);
        lock.unlock();

        lock.lock();
        data.add(1);
        lock.unlock();
    }
    check(3, || {
        let shared = Rc::default();
        let other = share(&shared, visit);
        visit(&shared);
        other.join();
        assert_eq!(shared.1.get(), 4);
    });
}
