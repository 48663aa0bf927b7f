//! [`adopt`].

use crate::rt::task;

/// Runs `f` so that [`std::thread::spawn`] starts virtual threads.
///
/// That holds in `f`, and in every virtual thread that descends from it. It holds for anything else
/// that calls `pthread_create` too, such as a crate's own pool of threads. Names, stack sizes,
/// joins and detaches work as they do for OS threads.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
///
/// vt::adopt(|| {
///     let nap = || std::thread::sleep(Duration::from_millis(10));
///     let threads: Vec<_> = (0..1000).map(|_| std::thread::spawn(nap)).collect();
///     threads.into_iter().for_each(|thread| thread.join().unwrap());
/// });
/// ```
///
/// The threads belong to the caller's runtime, or to the default one. Each counts as alive until it
/// has ended and has been joined or detached. Like an OS thread, it starts in no `tracing` span.
///
/// A thread that is given its own stack or a scheduling policy is still an OS thread. So is one
/// that a pinned or compact thread starts, and every thread where virtual threads are bound, or
/// without the `intercept` feature. `pthread_cancel` fails on an adopted thread, and `pthread_exit`
/// unwinds it as a panic does.
pub fn adopt<T>(f: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            task::set_adopting(self.0);
        }
    }

    let _restore = Restore(task::is_adopting());
    task::set_adopting(true);
    f()
}
