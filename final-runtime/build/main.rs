//! Sets `cfg(tls_blocks)` where a virtual thread can be given thread-locals of its own.
//!
//! That takes a dynamically linked glibc. A sanitizer keeps its own state for each OS
//! thread, and defines some of the same libc functions as this crate. In every other build
//! the threads are bound.
//!
//! Sets `cfg(intercept)` if that holds and the feature of the same name is on.
//!
//! In those builds it also defines the libc functions that the library replaces.

mod names;
mod weak_symbols;

use std::env;

fn main() {
    let cfg = |name| variable(&format!("CARGO_CFG_{name}"));
    let has_glibc = cfg("TARGET_OS") == "linux" && cfg("TARGET_ENV") == "gnu";
    let is_static = cfg("TARGET_FEATURE").contains("crt-static");
    // On any other processor, the library itself gives a clear error.
    let is_supported = matches!(cfg("TARGET_ARCH").as_str(), "x86_64" | "aarch64");

    println!("cargo::rerun-if-changed=build");
    println!("cargo::rustc-check-cfg=cfg(tls_blocks, intercept)");
    if has_glibc && is_supported && !is_static && cfg("SANITIZE").is_empty() {
        println!("cargo::rustc-cfg=tls_blocks");
        let mut defined = vec![names::FOR_BLOCKS, names::HIDDEN];
        if env::var_os("CARGO_FEATURE_INTERCEPT").is_some() {
            println!("cargo::rustc-cfg=intercept");
            defined.push(names::FOR_INTERCEPT);
        }
        weak_symbols::link(&defined, names::HIDDEN);
    }
}

/// One of the variables that cargo sets. It is empty if cargo has left it out.
fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
