//! The checks, with a cache of mimalloc's for each carrier.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: final_runtime::PerCarrier<mimalloc::MiMalloc> =
    final_runtime::PerCarrier(mimalloc::MiMalloc);

fn main() {
    allocators::run();
}
