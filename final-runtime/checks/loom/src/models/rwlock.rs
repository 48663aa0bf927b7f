use std::rc::Rc;

use super::{check, share, start_timer};
use crate::raw_rwlock::RawRwLock;
use crate::rt::park::Wait;
use crate::util::shim::UnsafeCell;

/// Loom lets reads of the cell overlap, and fails the model if a write overlaps anything.
struct Guarded(RawRwLock, UnsafeCell<u32>);

impl Guarded {
    fn new() -> Rc<Self> {
        Rc::new(Self(RawRwLock::default(), UnsafeCell::new(0)))
    }

    fn look(&self) -> u32 {
        // SAFETY: loom runs one thread at a time, and checks the ordering itself.
        self.1.with(|value| unsafe { *value })
    }

    fn raise(&self) {
        // SAFETY: as above.
        self.1.with_mut(|value| unsafe { *value += 1 });
    }

    fn read(&self) -> u32 {
        if !self.0.try_read() {
            self.0.read_contended(&Wait::FOREVER).unwrap();
        }
        let value = self.look();
        self.0.unlock_read();
        value
    }

    fn write(&self, wait: Wait) -> bool {
        let entered = self.0.write(&wait).is_ok();
        if entered {
            self.raise();
            self.0.unlock_write();
        }
        entered
    }
}

#[test]
fn a_writer_excludes_two_readers() {
    check(2, || {
        let lock = Guarded::new();
        let readers = [(); 2].map(|()| share(&lock, Guarded::read));
        lock.write(Wait::FOREVER);
        assert!(readers.into_iter().all(|reader| reader.join() <= 1));
    });
}

#[test]
fn no_writer_comes_between_a_write_and_its_downgrade() {
    check(2, || {
        let lock = Guarded::new();
        assert!(lock.0.try_write());
        let writer = share(&lock, |lock| lock.write(Wait::FOREVER));
        share(&lock, Guarded::read);
        lock.raise();
        lock.0.downgrade();
        assert_eq!(lock.look(), 1);
        lock.0.unlock_read();
        writer.join();
        assert_eq!(lock.read(), 2);
    });
}

#[test]
fn a_writer_that_gives_up_lets_in_the_readers_behind_it() {
    check(2, || {
        let lock = Guarded::new();
        assert!(lock.0.try_read());
        let writer = share(&lock, |lock| lock.write(Wait::TIMED));
        start_timer(&writer.thread);
        assert_eq!(lock.read(), 0);
        lock.0.unlock_read();
        assert_eq!(u32::from(writer.join()), lock.read());
    });
}

#[test]
fn a_writer_enters_only_after_a_read_that_it_waited_for() {
    check(4, || {
        let lock = Guarded::new();
        assert!(lock.0.try_read());
        let writer = share(&lock, |lock| lock.write(Wait::FOREVER));
        assert_eq!(lock.look(), 0);
        lock.0.unlock_read();
        assert!(writer.join());
    });
}

#[test]
fn a_reader_that_waited_for_the_mutex_excludes_the_next_writer() {
    check(3, || {
        let lock = Guarded::new();
        assert!(lock.0.try_write());
        let reader = share(&lock, Guarded::read);
        lock.0.unlock_write();
        lock.write(Wait::FOREVER);
        assert!(reader.join() <= 1);
    });
}
