//! Defining a libc function in the program, in place of libc's.
//!
//! The linker exports such a symbol from an executable, so shared libraries call it too. It is
//! weak, so a program that has its own definition still links. The build script makes the symbol,
//! from the list in `build/names.rs`. It jumps to an entry that is defined here.

use std::ffi::{CStr, c_void};
use std::fmt::Write;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::sys::RawStderr;

/// One function that this crate defines.
pub(crate) struct Symbol {
    pub(super) name: &'static CStr,
    own: unsafe extern "C" fn(),
    /// libc's definition, once it is known. Every thread that looks it up finds the same.
    real: AtomicPtr<c_void>,
}

impl Symbol {
    /// `name` ends in a zero byte.
    pub(crate) const fn new(name: &'static str, own: unsafe extern "C" fn()) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a name has one zero byte, at its end");
        };
        let real = AtomicPtr::new(ptr::null_mut());
        Self { name, own, real }
    }

    pub(crate) fn resolve(&self) {
        // SAFETY: the name is a C string.
        let real = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
        self.real.store(real, Relaxed);
    }

    #[inline]
    pub(crate) fn real(&self) -> *mut c_void {
        self.known().unwrap_or_else(|| self.resolve_early())
    }

    #[inline]
    pub(crate) fn known(&self) -> Option<*mut c_void> {
        Some(self.real.load(Relaxed)).filter(|real| !real.is_null())
    }

    /// The constructors of shared libraries run before this crate's.
    #[cold]
    pub(crate) fn resolve_early(&self) -> *mut c_void {
        self.resolve();
        let real = self.real.load(Relaxed);
        if real.is_null() {
            let _ = writeln!(RawStderr, "this C library has no {:?}", self.name);
            std::process::abort();
        }
        real
    }

    /// Whether the whole process uses this crate's definition.
    pub(crate) fn is_in_effect(&self) -> bool {
        // SAFETY: the name is a C string.
        let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, self.name.as_ptr()) };
        found.addr() == self.own as usize
    }
}

/// A second name for this crate's definition, which no other definition can replace. It has the
/// crate's version in it, because a program may link two versions.
macro_rules! own_name {
    ($name:ident) => {
        concat!(
            "final_runtime.",
            env!("CARGO_PKG_VERSION"),
            ".",
            stringify!($name)
        )
    };
}

/// Makes the weak symbol `$name` lead to `$target`, and defines `SYMBOL` as its [`Symbol`]. The second
/// form gives the instructions.
macro_rules! weak_symbol {
    ($name:ident, $target:path) => {
        #[cfg(target_arch = "x86_64")]
        $crate::rt::tls::interpose::weak_symbol!($name, ["jmp {}"], $target);
        #[cfg(target_arch = "aarch64")]
        $crate::rt::tls::interpose::weak_symbol!($name, ["b {}"], $target);
    };
    ($name:ident, [$($instruction:expr),*], $target:path) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.", stringify!($name), ",\"ax\",%progbits"),
            concat!(".weak \"", $crate::rt::tls::interpose::own_name!($name), ".entry\""),
            concat!(".hidden \"", $crate::rt::tls::interpose::own_name!($name), ".entry\""),
            ".balign 4",
            concat!("\"", $crate::rt::tls::interpose::own_name!($name), ".entry\":"),
            $($instruction,)*
            ".popsection",
            sym $target,
        );

        unsafe extern "C" {
            #[link_name = $crate::rt::tls::interpose::own_name!($name)]
            fn own();
        }

        pub(super) static SYMBOL: $crate::rt::tls::interpose::Symbol =
            $crate::rt::tls::interpose::Symbol::new(concat!(stringify!($name), "\0"), own);
    };
}

/// As `weak_symbol!`, for a name that the build script hides from shared libraries.
///
/// The real function is found before the program's constructors run. Finding it later would clear
/// the error that `dlerror` is about to give.
macro_rules! hidden_symbol {
    ($name:ident, $target:path) => {
        $crate::rt::tls::interpose::weak_symbol!($name, $target);

        #[used]
        #[unsafe(link_section = ".init_array.00100")]
        static RESOLVE_FIRST: extern "C" fn() = {
            extern "C" fn resolve() {
                SYMBOL.resolve();
            }
            resolve
        };
    };
}
pub(super) use hidden_symbol;

/// Defines libc functions, and `SYMBOLS` as the list of them.
///
/// The first parameter of each names libc's own definition, and is not part of the signature.
/// A body may assume that its caller keeps the contract of libc's function.
macro_rules! interpose {
    ($($(#[$doc:meta])*
       fn $name:ident($real:pat_param $(, $arg:ident: $type:ty)*) -> $result:ty $body:block)*) => {
        pub(super) static SYMBOLS: &[&$crate::rt::tls::interpose::Symbol] =
            &[$(&$name::SYMBOL),*];

        $(mod $name {
            use super::*;

            $crate::rt::tls::interpose::weak_symbol!($name, replacement);

            $(#[$doc])*
            // A C++ exception or `pthread_cancel` may unwind through a function that calls back.
            unsafe extern "C-unwind" fn replacement($($arg: $type),*) -> $result {
                type Real = unsafe extern "C-unwind" fn($($type),*) -> $result;
                let Some(real) = SYMBOL.known() else {
                    // SAFETY: the arguments are the caller's.
                    return unsafe { resolve_and_retry($($arg),*) };
                };
                // SAFETY: libc's function of this name has this signature.
                let $real = unsafe { std::mem::transmute::<*mut std::ffi::c_void, Real>(real) };
                $body
            }

            /// It is apart, so that the usual call need not save its arguments.
            #[cold]
            #[inline(never)]
            unsafe extern "C-unwind" fn resolve_and_retry($($arg: $type),*) -> $result {
                SYMBOL.resolve_early();
                // SAFETY: the arguments are the caller's.
                unsafe { replacement($($arg),*) }
            }
        })*
    };
}

pub(crate) use {interpose, own_name, weak_symbol};
