//! Costs that show in no park and no wake. The tests look at system calls and instructions.

use std::time::Duration;

use final_runtime as vt;

use crate::harness::*;

/// `epoll_wait` counts whole milliseconds, so any time that it is given is too long for these
/// sleeps. The kernel refuses each such call here, and the poller panics if it makes one.
#[test]
#[cfg_attr(qemu, ignore = "qemu has no seccomp")]
fn a_short_sleep_is_not_rounded_up_to_a_millisecond() {
    ordinary_only!();
    const TIMEOUT: u32 = 3;
    let calls = [
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait,
        libc::SYS_epoll_pwait,
    ];
    in_process(&[], move || {
        for call in calls {
            let is_refused = refuse_with(call, TIMEOUT, 1..=i32::MAX as u32);
            assert!(is_refused, "the kernel has no seccomp");
        }
        run_on(1, || {
            for micros in (100..1000).step_by(20) {
                vt::sleep(Duration::from_micros(micros));
            }
        });
    })
    .succeeded();
}

#[cfg(target_arch = "x86_64")]
mod instructions {
    use std::arch::asm;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    /// Counts the instructions that `f` runs, on an OS thread. While the processor's trap flag is
    /// set, each one raises `SIGTRAP`. For [`in_process`].
    fn count(f: impl FnOnce()) -> usize {
        static TRAPS: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn on_trap(_: i32) {
            TRAPS.fetch_add(1, SeqCst);
        }
        // SAFETY: the handler only changes an atomic. The instructions change only that flag, and
        // leave the stack pointer as it was.
        unsafe {
            libc::signal(
                libc::SIGTRAP,
                on_trap as extern "C" fn(_) as libc::sighandler_t,
            );
            asm!("pushfq", "or qword ptr [rsp], 0x100", "popfq");
            f();
            asm!("pushfq", "and qword ptr [rsp], ~0x100", "popfq");
        }
        TRAPS.swap(0, SeqCst)
    }

    /// The cost of a `recv` that ends while `others` receivers before it have yet to collect their
    /// messages. They cannot, because the sender holds the only carrier.
    fn of_a_rendezvous_behind(others: usize) -> usize {
        let runtime = quiet(1).build().unwrap();
        let (sender, receiver) = vt::sync::channel::bounded(0);
        for receiver in vec![receiver.clone(); others] {
            runtime.spawn(move || receiver.recv().unwrap());
        }
        wait_until(|| runtime.metrics().parked_threads == others);

        let last = std::fs::canonicalize("/proc/thread-self/status").unwrap();
        let is_asleep = move || {
            std::fs::read_to_string(&last)
                .unwrap()
                .contains("State:\tS")
        };
        let (has_begun, has_ended) = (Flag::default(), Flag::default());
        let (begun, ended) = (has_begun.clone(), has_ended.clone());
        let send_all = move || {
            begun.hold_carrier();
            while !is_asleep() {
                hold_carrier_for(MOMENT);
            }
            (0..=others).for_each(|number| sender.send(number).unwrap());
            ended.hold_carrier();
        };
        runtime.spawn(|| vt::pin(send_all));
        has_begun.raise();
        let instructions = count(|| assert_eq!(receiver.recv(), Ok(others)));
        has_ended.raise();
        instructions
    }

    #[test]
    fn a_rendezvous_does_not_step_over_the_other_receivers() {
        ordinary_only!();
        const MANY: usize = 10_000;
        in_process(&[], || {
            let [few, many] = [1, MANY].map(of_a_rendezvous_behind);
            assert!(few > 0, "no instruction was counted");
            // A step over each receiver would take at least one instruction.
            assert!(many < few + MANY, "{few} instructions grew to {many}");
        })
        .succeeded();
    }
}
