use std::io::{self, Stdin};
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use super::{check, share};
use crate::mode::Mode;
use crate::sys::fd::{self, Direction::Read};

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(1));

/// Any will do, since the models' kernel does not look at it.
fn socket() -> BorrowedFd<'static> {
    static STDIN: LazyLock<Stdin> = LazyLock::new(io::stdin);
    STDIN.as_fd()
}

#[test]
fn a_setting_that_races_a_hand_out_reaches_the_kernel() {
    check(4, || {
        let mode = Rc::new(Mode::take_over(socket()));
        let clone = share(&mode, |mode| {
            mode.set_nonblocking(socket(), true).unwrap();
            mode.set_timeout(socket(), Read, TIMEOUT).unwrap();
        });
        mode.hand_out(socket());
        clone.join();
        assert!(fd::is_nonblocking(socket()).unwrap());
        assert_eq!(fd::timeout(socket(), Read).unwrap(), TIMEOUT);
    });
}

#[test]
fn an_old_copy_does_not_undo_a_setting() {
    check(4, || {
        let mode = Rc::new(Mode::take_over(socket()));
        mode.hand_out(socket());
        let clone = share(&mode, |mode| mode.copy_from_kernel(socket()));
        mode.set_nonblocking(socket(), true).unwrap();
        clone.join();
        assert!(mode.is_nonblocking());
    });
}

#[test]
fn a_clone_finds_the_kernel_as_the_owner_of_the_moment_expects() {
    check(4, || {
        let mode = Rc::new(Mode::take_over(socket()));
        let clone = share(&mode, |mode| {
            let blocks = || !fd::is_nonblocking(socket()).unwrap();
            assert!(!mode.is_handed_out() || blocks());
            let kept = mode.keep();
            assert_eq!(kept.is_none(), blocks());
        });
        mode.hand_out(socket());
        clone.join();
    });
}
