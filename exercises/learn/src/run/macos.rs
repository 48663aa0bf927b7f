//! Samples a process group through libproc, which does not say what a sleeping
//! thread waits for. So every deadlock here takes the idle budget to find.

use std::mem;
use std::time::Duration;

use mach2::mach_time::{mach_timebase_info, mach_timebase_info_data_t};

use super::meter::{Activity, Sample};

/// `None` if the process ended while we looked.
pub(super) fn sample(group: libc::pid_t) -> Option<Sample> {
    let mut pids: [libc::pid_t; 256] = [0; 256];
    let size = mem::size_of_val(&pids) as libc::c_int;
    // SAFETY: the call writes at most `size` bytes, the size of `pids`.
    unsafe { libc::proc_listpgrppids(group, pids.as_mut_ptr().cast(), size) };
    let others = pids.into_iter().filter(|&pid| pid != 0 && pid != group);

    let mut timebase = mach_timebase_info_data_t { numer: 1, denom: 1 };
    // SAFETY: the call writes only to the local that it is lent.
    unsafe { mach_timebase_info(&mut timebase) };

    let mut sample = Sample {
        activity: Activity::Waiting,
        ..Sample::default()
    };
    for task in others.filter_map(task_info).chain([task_info(group)?]) {
        // The unit is a nanosecond on Intel, but not on Apple's processors.
        let ticks = task.pti_total_user + task.pti_total_system;
        sample.cpu += Duration::from_nanos(ticks) * timebase.numer / timebase.denom;
        sample.memory += task.pti_resident_size;
        if task.pti_numrunning > 0 {
            sample.activity = Activity::Runnable;
        }
    }
    Some(sample)
}

fn task_info(pid: libc::pid_t) -> Option<libc::proc_taskinfo> {
    // SAFETY: the struct holds only integers.
    let mut task: libc::proc_taskinfo = unsafe { mem::zeroed() };
    let size = mem::size_of_val(&task) as libc::c_int;
    let buffer = (&raw mut task).cast();
    // SAFETY: the call writes at most `size` bytes, the size of `task`.
    let written = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, buffer, size) };
    (written == size).then_some(task)
}
