//! What threads cost, and that it comes back.

use std::hint::black_box;

use final_runtime as vt;
use vt::sync::{Barrier, mpsc};

use crate::harness::*;

/// Leaves out the program's own code, which is paged in whenever it is first run.
fn resident_mib() -> usize {
    process_status("RssAnon") >> 10
}

/// Calls `bottom` from under 100 KiB of stack, all of it touched.
#[inline(never)]
fn in_the_depths<T>(bottom: impl FnOnce() -> T) -> T {
    let mut frame = [1u8; 100 << 10];
    black_box(&mut frame);
    let result = bottom();
    black_box(&frame);
    result
}

#[test]
#[cfg_attr(qemu, ignore = "qemu's own memory would count")]
fn memory_comes_back_after_a_burst_and_from_below_parked_frames() {
    ordinary_only!();
    in_process(&[], || {
        static ALL: Barrier = Barrier::new(2001);
        let baseline = resident_mib();
        let visit_the_depths = |stays: bool| {
            let live = [0x5Au8; 6000];
            // Nothing can be given back until the peak has been measured.
            in_the_depths(|| (ALL.wait(), ALL.wait()));
            if stays {
                vt::park();
            }
            assert_eq!(black_box(&live), &[0x5A; 6000]);
        };
        let spawn = |stays| (0..1000).map(move |_| vt::spawn(move || visit_the_depths(stays)));
        let [parked, ending] = [true, false].map(|stays| Vec::from_iter(spawn(stays)));
        ALL.wait();
        assert!(resident_mib() > baseline + 150);
        ALL.wait();
        join_all(ending);

        wait_until(|| resident_mib() < baseline + 40);
        parked.iter().for_each(|thread| thread.thread().unpark());
        join_all(parked);
    })
    .succeeded();
}

/// Fails if repeating `step` makes the process grow.
fn assert_flat(step: impl Fn() + Send + 'static) {
    run_on(1, move || {
        (0..10_000).for_each(|_| step());
        let before = resident_mib();
        (0..300_000).for_each(|_| step());
        assert!(
            resident_mib() <= before + 2,
            "{before} MiB became {}",
            resident_mib()
        );
    });
}

#[test]
fn timeouts_that_never_fire_leave_no_timers_behind() {
    ordinary_only!();
    in_process(&[], || {
        assert_flat(|| {
            let (sender, receiver) = mpsc::channel();
            vt::spawn(move || sender.send(()));
            receiver.recv_timeout(AGES).unwrap();
        });
    })
    .succeeded();
}

#[test]
fn threads_run_by_their_joiners_leave_no_queue_entries_behind() {
    ordinary_only!();
    in_process(&[], || assert_flat(|| vt::spawn(|| ()).join().unwrap())).succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu's own memory would count")]
fn waiters_that_time_out_behind_a_patient_one_leave_no_gaps_behind() {
    static LOCK: vt::sync::Mutex<()> = vt::sync::Mutex::new(());
    static SILENT: vt::sync::Condvar = vt::sync::Condvar::new();
    in_process(&[], || {
        let wait = |timeout| drop(SILENT.wait_timeout(LOCK.lock().unwrap(), timeout));
        vt::spawn(move || wait(AGES));
        vt::sleep(MOMENT);
        let time_out = move |times| (0..times).for_each(|_| wait(std::time::Duration::ZERO));
        let crowd = |times| join_all((0..100).map(|_| vt::spawn(move || time_out(times))));
        // The threads' stacks are not what is measured.
        crowd(100);
        let before = resident_mib();
        crowd(3000);
        let after = resident_mib();
        assert!(after <= before + 4, "{before} MiB became {after}");
    })
    .succeeded();
}

/// Opens `depth` scopes, one inside the other. Each owner waits until it is cancelled.
fn nest_scopes(depth: usize) {
    vt::scope(|scope| {
        if depth > 1 {
            scope.spawn(|| nest_scopes(depth - 1));
        }
        vt::sleep_cancellable(AGES).unwrap_err();
    });
}

#[test]
fn nested_scopes_take_memory_in_proportion_to_their_depth() {
    const DEPTH: usize = 3000;
    ordinary_only!();
    in_process(&[], || {
        let before = resident_mib();
        let root = vt::spawn(|| nest_scopes(DEPTH));
        wait_until(|| vt::metrics().parked_threads == DEPTH);
        // A thread that listened to each of its ancestors would take about 80 KiB.
        assert!((resident_mib() - before) << 10 < 32 * DEPTH);
        root.thread().cancel();
        root.join().unwrap();
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu's own page tables would count")]
fn page_tables_come_back_although_a_few_threads_of_a_burst_stay() {
    ordinary_only!();
    if !kernel_frees_page_tables() {
        return;
    }
    in_process(&[], || {
        let before = process_status("VmPTE");
        let threads = Vec::from_iter((0..4000).map(|_| vt::spawn(vt::park)));
        wait_until(|| vt::metrics().parked_threads == 4000);
        let peak = process_status("VmPTE") - before;
        for (index, thread) in threads.iter().enumerate() {
            if index % 50 != 0 {
                thread.thread().unpark();
            }
        }
        wait_until(|| process_status("VmPTE") < before + peak / 5);
    })
    .succeeded();
}

#[test]
#[cfg_attr(qemu, ignore = "qemu's own memory would count")]
fn the_heap_comes_back_although_a_few_threads_of_a_burst_stay() {
    ordinary_only!();
    in_process(&[], || {
        let before = resident_mib();
        let spawn = |_| crate::kind::Kind::Compact.spawn(vt::park);
        let threads = Vec::from_iter((0..50_000).map(spawn));
        wait_until(|| vt::metrics().parked_threads == threads.len());
        let peak = resident_mib() - before;
        for (index, thread) in threads.into_iter().enumerate() {
            if index % 500 != 499 {
                thread.thread().unpark();
            }
        }
        wait_until(|| resident_mib() < before + peak / 3);
    })
    .succeeded();
}

/// Linux 6.14 and later can, if they are configured to.
fn kernel_frees_page_tables() -> bool {
    const LEN: usize = 8 << 30;
    let (protection, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
    );
    // SAFETY: every access is inside a mapping that nothing else uses.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), LEN, protection, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, LEN, libc::MADV_NOHUGEPAGE);
        for offset in (0..LEN).step_by(2 << 20) {
            start.cast::<u8>().add(offset).read_volatile();
        }
        let full = process_status("VmPTE");
        libc::madvise(start, LEN, libc::MADV_DONTNEED);
        let is_freed = process_status("VmPTE") + (8 << 10) < full;
        libc::munmap(start, LEN);
        is_freed
    }
}
