// A thread-local with a destructor.

namespace {

struct Counted {
    long *counter = nullptr;
    ~Counted() { *counter += 1; }
};

thread_local Counted counted;

} // namespace

// The calling thread adds one to the `long` at `address` when it ends.
extern "C" long count_at_thread_exit(long address) {
    counted.counter = reinterpret_cast<long *>(address);
    return 0;
}
