//! What threads cost, and that it comes back.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::mpsc;

use crate::harness::*;
use crate::overflow::recurse;

fn resident_mib() -> usize {
    process_status("VmRSS") >> 10
}

#[test]
fn memory_comes_back_after_a_burst_and_from_below_parked_frames() {
    in_process(&[], || {
        static PARKED: AtomicUsize = AtomicUsize::new(0);
        let baseline = resident_mib();
        let visit_the_depths = |stays: bool| {
            let live = [0x5Au8; 6000];
            recurse(100);
            PARKED.fetch_add(1, SeqCst);
            wait_until(|| stays || PARKED.load(SeqCst) == 2000);
            if stays {
                vt::park();
            }
            assert_eq!(std::hint::black_box(&live), &[0x5A; 6000]);
            process_status("VmHWM") >> 10
        };
        let spawn = |stays| (0..1000).map(move |_| vt::spawn(move || visit_the_depths(stays)));
        let parked: Vec<_> = spawn(true).collect();
        let peaks = join_all(spawn(false));
        assert!(peaks.iter().any(|&peak| peak > baseline + 150));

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
    in_process(&[], || assert_flat(|| vt::spawn(|| ()).join().unwrap())).succeeded();
}

#[test]
fn waiters_that_time_out_behind_a_patient_one_leave_no_gaps_behind() {
    static LOCK: vt::sync::Mutex<()> = vt::sync::Mutex::new(());
    static SILENT: vt::sync::Condvar = vt::sync::Condvar::new();
    in_process(&[], || {
        let wait = |timeout| drop(SILENT.wait_timeout(LOCK.lock().unwrap(), timeout));
        vt::spawn(move || wait(AGES));
        vt::sleep(MOMENT);
        let before = resident_mib();
        join_all(
            (0..100).map(|_| {
                vt::spawn(move || (0..3000).for_each(|_| wait(std::time::Duration::ZERO)))
            }),
        );
        assert!(resident_mib() <= before + 4);
    })
    .succeeded();
}
