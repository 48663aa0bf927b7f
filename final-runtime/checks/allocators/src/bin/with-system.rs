//! The checks, with the system allocator.

fn main() {
    allocators::run();
}
