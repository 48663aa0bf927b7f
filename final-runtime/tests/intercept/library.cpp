// C++ that sleeps in places where its runtime keeps state or holds a lock.

#include <exception>
#include <unistd.h>

static void nap() { usleep(5000); }

__attribute__((constructor)) static void on_load() { nap(); }
__attribute__((destructor)) static void on_unload() { nap(); }

static long initial_value(long value) {
    nap();
    if (value < 0) throw value;
    return value;
}

// Gives the first argument that was not negative. The initialiser throws for the others.
extern "C" long first_value(long value) {
    try {
        static long first = initial_value(value);
        return first;
    } catch (long) {
        return -1;
    }
}

// Gives `value` back if the exception being handled is still its own after a sleep.
extern "C" long sleep_in_catch(long value) {
    try {
        try {
            throw value;
        } catch (...) {
            nap();
            throw;
        }
    } catch (long caught) {
        nap();
        return std::uncaught_exceptions() == 0 ? caught : -1;
    }
}

// The same around a read of one byte. Gives -1 if the read fails. `checks/crates` calls it.
extern "C" long read_in_catch(int fd, long value) {
    try {
        try {
            throw value;
        } catch (...) {
            char byte;
            if (read(fd, &byte, 1) != 1) return -1;
            throw;
        }
    } catch (long caught) {
        return std::uncaught_exceptions() == 0 ? caught : -2;
    }
}
