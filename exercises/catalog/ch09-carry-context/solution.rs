//! Taking scoped values to a thread that does not inherit them.

use ch09_context::ScopedValue;

/// The keys that can be carried.
pub type Key = &'static ScopedValue<String>;

/// Returns a closure that runs `work` with `keys` bound as they are now.
pub fn carry<R: 'static>(
    keys: &[Key],
    work: impl FnOnce() -> R + Send + 'static,
) -> Box<dyn FnOnce() -> R + Send> {
    // HOLE: read the keys now, and bind them when the closure is called
    // `bind` takes a call, so each binding is one more closure round the last.
    let mut wrapped: Box<dyn FnOnce() -> R + Send> = Box::new(work);
    for &key in keys {
        let Some(value) = key.get() else { continue };
        wrapped = Box::new(move || key.bind(String::clone(&value), wrapped));
    }
    wrapped
    // END
}
