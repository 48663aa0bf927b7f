//! The library's tests under gVisor, which is the kernel that many containers see.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::FEATURES;

/// The sandbox has a loopback of its own and no other network. What it writes stays in its memory.
/// This is not a variable, because a test would then start its own children in further sandboxes.
const RUNNER: &str = "--config=target.'cfg(unix)'.runner='runsc --network=none do'";

/// The tests of things that gVisor lacks.
const LEFT_OUT: &[&str] = &[
    // `/proc` does not say which system call a thread is in.
    "a_raw_system_call_fails_before_the_threshold",
    "a_stall_that_keeps_another_waiting_is_reported_once_by_default",
    "causes::a_raw_system_call_is_named",
    "causes::a_wait_for_the_file_system_is_blamed_on_a_file",
    "causes::a_wait_inside_pin_is_blamed_on_the_pin",
    "causes::short_waits_that_add_up_are_one_event",
    "causes::waiting_for_a_c_mutex_is_told_from_waiting_with_one",
    // A thread's processor time includes the time in which the host has descheduled it.
    "a_carrier_that_the_os_deschedules_is_no_event",
    // `/proc` does not list what an epoll instance watches.
    "a_registration_lasts_until_the_close",
    // It has no `RssAnon`, no `VmPTE`, no count of context switches, and no list of file locks.
    "memory::memory_comes_back_after_a_burst",
    "memory::timeouts_that_never_fire",
    "memory::threads_run_by_their_joiners",
    "memory::waiters_that_time_out",
    "memory::nested_scopes_take_memory",
    "memory::page_tables_come_back",
    "memory::the_heap_comes_back",
    "the_million_example_measures_its_sleepers",
    "select::a_loop_whose_timeouts_never_fire_takes_no_more_memory",
    "idleness::",
    "file_locks::a_waiter_is_in_the_kernels_queue",
    // It has no limit on mappings.
    "with_mprotect_guards_a_spawn_beyond_the_limit_fails",
    // These need turns that are far shorter than a time slice, and gVisor is too slow for that.
    "compact_threads_need_no_mappings_and_so_no_guard_regions",
    "waiters_that_are_freed_together_do_not_each_wait_for_a_long_turn",
    // `mincore` gives the same answer whether or not a page has been touched.
    "stack_memory_is_what_threads_have_touched",
    // `getcpu` does not follow a thread's affinity.
    "sched_getcpu_gives_the_processor",
    // An accepted socket does not inherit its listener's timeout.
    "an_accepted_socket_inherits_the_timeout_of_its_listener",
    // A blocking `accept` ignores `SO_RCVTIMEO`, so the OS thread that gives the right result hangs.
    "differential::listeners",
    // `SO_ACCEPTCONN` does not tell a Unix listener from a socket that is only bound.
    "accept_fails_at_once_on_a_unix_socket_that_is_only_bound",
    // No poll reports that a listener has been shut down.
    "shutting_a_listener_down_ends_accept",
    // A blocking `connect` ignores `SO_SNDTIMEO`, and does not wait for room in a Unix listener's queue.
    "connect_honours_the_sockets_settings",
    "connect_parks_until_the_listener_has_room",
    "the_connect_of_a_shared_socket_is_cancellable",
    // `SO_RCVLOWAT` has no effect, `MSG_WAITFORONE` is refused, and `splice` has other errors.
    "a_read_parks_until_it_has_reached_the_low_water_mark",
    "recvmmsg_parks_until_it_has_what_it_was_asked_for",
    "splice_fails_at_once_where_the_kernel_does",
    // TCP has no urgent data, and an option for multicast is refused.
    "bytes_behind_urgent_data_are_not_overlooked",
    "a_group_can_be_left_only_once_it_is_joined",
    // TCP delivers in the background, and `TCP_INFO` does not say what is in flight.
    "small_writes_take_no_time",
    "one_seed_gives_one_history",
    "a_socket_that_has_only_connected_belongs_to_the_run",
    "more_than_the_buffers_hold_takes_no_time",
    "a_read_times_out_exactly_while_the_server_sleeps",
    "a_pinned_read_times_out_on_virtual_time",
    // A `close` that lingers waits until the peer has closed too.
    "closing_a_socket_that_lingers_parks",
    // `SA_RESTART` does not restart a `recv`.
    "a_signal_ends_a_wait_unless_its_handler_restarts_calls",
    // A sender that waits for room at a named Unix datagram socket is never woken.
    "a_datagram_waits_for_room_at_its_receiver",
    "frees_carrier::unix_sockets",
    // These run on std alone. Some hang there: a refused datagram does not end a blocked `recv`, and
    // the `open` of a FIFO can miss a writer that leaves at once.
    "parity::on_std::",
    // After a shutdown of a UDP socket, `read` and `recv` disagree, and `poll` has no `POLLRDHUP`.
    "differential::udp",
    // A terminal has no `VTIME` and no record locks, and a blocking write to it does not wait.
    "a_deadline_ends_a_write_that_has_filled_a_terminal",
    "a_terminal_ends_a_read_at_its_own_time",
    "a_read_that_waits_keeps_the_processs_record_lock",
    "a_blocking_write_parks_until_it_has_sent_everything",
    "differential::terminal",
    // A futex accepts a negative timeout.
    "a_futex_refuses_what_the_kernel_refuses",
    // The end of a robust mutex's holder wakes no waiter if bit 7 of the holder's id is set.
    "a_robust_mutex_whose_holder_ends_says_so",
    "a_thread_that_waits_for_a_robust_mutex_is_told",
    // It does not announce `wrfsbase`, so each switch is two slow system calls. These take minutes.
    "load::",
    "scheduling::a_tree_of_",
    "spans::many_threads",
    // They run the others again, these among them.
    "descriptors::again_on_compact_threads",
    "file_locks::again_on_compact_threads",
    "frees_carrier::again_on_compact_threads",
    "on_vt::again_on_compact_threads",
    "select::again_on_compact_threads",
    "spans::again_on_compact_threads",
    "tcp::again_on_compact_threads",
];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let library = ["--locked", "--package=final-runtime", FEATURES];
    cmd!(sh, "cargo build {library...} --examples").run()?;
    let tests = || cmd!(sh, "cargo test {library...} --tests --no-fail-fast");

    let list = tests().args(["--", "--list"]).read()?;
    for name in LEFT_OUT {
        ensure!(list.contains(name), "no test matches `{name}`");
    }
    let skipped = LEFT_OUT.iter().flat_map(|name| ["--skip", name]);
    Ok(tests().args([RUNNER, "--"]).args(skipped).run()?)
}
