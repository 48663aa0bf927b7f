use std::io::ErrorKind;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::fixtures::socket::Socket;
use super::{check, share, start_timer};
use crate::readiness::Turn;
use crate::rt::park::Wait;
use crate::rt::task::{self};
use crate::util::ForeignWaker;

#[test]
fn skipped_attempts_miss_neither_bytes_nor_the_end() {
    check(4, || {
        let socket = Rc::new(Socket::default());
        share(&socket, |socket| {
            socket.arrive(1, false);
            socket.arrive(1, true);
        });
        let reads = std::iter::repeat_with(|| socket.read(8, Wait::FOREVER).unwrap());
        assert_eq!(reads.take_while(|&read| read > 0).sum::<usize>(), 2);
    });
}

#[test]
fn a_short_read_does_not_hide_the_bytes_that_come_next() {
    check(3, || {
        let socket = Rc::new(Socket::default());
        socket.arrive(1, false);
        share(&socket, |socket| socket.arrive(1, false));
        let mut read = 0;
        while read < 2 {
            read += socket.read(8, Wait::FOREVER).unwrap();
        }
    });
}

#[test]
fn a_reader_that_leaves_bytes_behind_wakes_the_next() {
    check(3, || {
        let socket = Rc::new(Socket::default());
        let readers = [(); 2].map(|()| share(&socket, |socket| socket.read(1, Wait::FOREVER)));
        socket.arrive(2, false);
        assert_eq!(readers.map(|reader| reader.join()), [Ok(1); 2]);
    });
}

#[test]
fn the_end_of_a_turn_wakes_the_thread_that_was_refused() {
    fn have_turn(socket: &Socket) {
        let take = || Turn::take(&socket.interests, |both| &both.read);
        let attempt = || take().ok_or(ErrorKind::WouldBlock.into());
        let readiness = &socket.interests.read;
        let wait = |at| Ok(readiness.wait_past(at, &Wait::FOREVER));
        let _turn = readiness.retry(attempt, |_| false, wait).unwrap();
        assert!(take().is_none());
    }
    check(3, || {
        let socket = Rc::new(Socket::default());
        let other = share(&socket, have_turn);
        have_turn(&socket);
        other.join();
    });
}

#[test]
fn a_timeout_that_races_an_event_loses_nothing() {
    check(3, || {
        let socket = Rc::new(Socket::default());
        share(&socket, |socket| socket.arrive(1, false));
        start_timer(&task::current());
        let read = socket
            .read(8, Wait::TIMED)
            .or_else(|_| socket.read(8, Wait::FOREVER));
        assert_eq!(read, Ok(1));
    });
}

#[test]
fn a_read_that_times_out_finds_bytes_that_the_poller_has_yet_to_announce() {
    check(3, || {
        let socket = Rc::new(Socket::default());
        let reader = share(&socket, |socket| socket.read(8, Wait::TIMED));
        socket.fill(1, false);
        reader.thread.time_out();
        assert_eq!(reader.join(), Ok(1));
    });
}

#[test]
fn a_waker_that_is_left_as_an_event_comes_is_woken() {
    struct Task(task::Thread);
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            self.0.clone().wake();
        }
    }

    check(4, || {
        let socket = Rc::new(Socket::default());
        share(&socket, |socket| socket.arrive(1, false));
        let waker = Waker::from(Arc::new(Task(task::current())));
        // Follows `Watch::poll`.
        loop {
            let snapshot = socket.interests.read.events();
            if socket.kernel.lock().0 > 0 {
                break;
            }
            if socket
                .interests
                .read
                .set_waker(snapshot, 0, ForeignWaker::new(&waker))
            {
                Wait::FOREVER.park();
            }
        }
    });
}
