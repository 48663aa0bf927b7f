//! What this process has used so far, without its children.

pub(crate) struct Usage {
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_bytes: i64,
}

impl Usage {
    pub(crate) fn now() -> Self {
        // SAFETY: `rusage` holds only integers, so zeroes are valid, and the call
        // writes to nothing else.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        Self {
            cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak_bytes: usage.ru_maxrss * if cfg!(target_os = "macos") { 1 } else { 1024 },
        }
    }
}
