//! What unchanged code gets from the calls of libc that the library defines again.
//!
//! Most tests run on one carrier with no spare. Their call waits for something that only a
//! neighbour brings about, so a call that holds the carrier makes the test hang.

#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../runtime/harness/mod.rs"]
mod harness;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../runtime/kind.rs"]
mod kind;
#[cfg(intercept)]
#[allow(dead_code)]
#[path = "../runtime/c_library/library.rs"]
mod library;

/// Defines tests that run on one carrier with no spare, and are left out if threads are bound.
#[cfg(intercept)]
macro_rules! on_one_carrier {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)*) => {$(
        $(#[$attribute])*
        #[test]
        fn $name() {
            $crate::harness::ordinary_only!();
            $crate::harness::run_with($crate::harness::quiet(1), || $body);
        }
    )*};
}

#[cfg(intercept)]
mod adopt;
#[cfg(intercept)]
mod bulk;
#[cfg(intercept)]
mod calls;
#[cfg(intercept)]
mod connections;
#[cfg(intercept)]
mod cpp;
#[cfg(intercept)]
mod descriptors;
#[cfg(intercept)]
mod differential;
#[cfg(intercept)]
mod fortified;
#[cfg(intercept)]
mod hints;
#[cfg(intercept)]
mod locks;
#[cfg(intercept)]
mod lookups;
mod mixed_streams;
#[cfg(intercept)]
mod process;
mod switched_off;
#[cfg(intercept)]
mod waits;
