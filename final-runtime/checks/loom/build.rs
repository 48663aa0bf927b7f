//! Sets `cfg(loom)` and `cfg(intercept)` for this package alone, so that nothing else is rebuilt.

fn main() {
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rustc-check-cfg=cfg(intercept)");
    println!("cargo::rustc-cfg=intercept");
    println!("cargo::rerun-if-changed=build.rs");
}
