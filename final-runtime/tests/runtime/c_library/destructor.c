/* Registers a destructor as a C++ compiler does, for targets that have no C++ compiler here. */

extern void *__dso_handle;
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static __thread long *counter;

static void destroy(void *object) { **(long **)object += 1; }

/* The calling thread adds one to the `long` at `address` when it ends. */
long count_at_thread_exit(long address) {
    counter = (long *)address;
    return __cxa_thread_atexit_impl(destroy, &counter, &__dso_handle);
}
