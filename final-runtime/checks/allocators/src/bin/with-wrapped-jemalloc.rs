//! The checks, with a cache of jemalloc's for each carrier.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: final_runtime::PerCarrier<tikv_jemallocator::Jemalloc> =
    final_runtime::PerCarrier(tikv_jemallocator::Jemalloc);

fn main() {
    allocators::run();
}
