//! The limit on open descriptors.

/// Raises the soft limit on descriptors, and returns how many of the `wanted`
/// loopback connections fit under it. Says why on stderr if that is not all.
pub fn room_for_connections(wanted: usize) -> usize {
    const RESERVED: u64 = 64;
    let limit = rlimit::increase_nofile_limit(2 * wanted as u64 + RESERVED)
        .expect("cannot raise the limit on open descriptors");
    let room = wanted.min(limit.saturating_sub(RESERVED) as usize / 2);
    if room < wanted {
        eprintln!(
            "only {room} of {wanted} connections fit: each takes two descriptors, \
             and the hard limit (`ulimit -Hn`) is {limit}"
        );
    }
    room
}
