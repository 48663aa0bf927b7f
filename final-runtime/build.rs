//! Sets `cfg(tls_blocks)` where a virtual thread can be given thread-locals of its own.
//!
//! That takes a dynamically linked glibc. A sanitizer keeps its own state for each OS
//! thread, and defines some of the same libc functions as this crate. In every other build
//! the threads are bound.
//!
//! Sets `cfg(intercept)` if that holds and the feature of the same name is on.

use std::env;

fn main() {
    let cfg = |name| env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
    let has_glibc = cfg("TARGET_OS") == "linux" && cfg("TARGET_ENV") == "gnu";
    let is_static = cfg("TARGET_FEATURE").contains("crt-static");

    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tls_blocks, intercept)");
    if has_glibc && !is_static && cfg("SANITIZE").is_empty() {
        println!("cargo::rustc-cfg=tls_blocks");
        if env::var_os("CARGO_FEATURE_INTERCEPT").is_some() {
            println!("cargo::rustc-cfg=intercept");
        }
    }
}
