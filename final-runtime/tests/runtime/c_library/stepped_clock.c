// A monotonic clock that a test moves in steps. It is for `LD_PRELOAD`.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

#define SECOND 1000000000L
#define STEP 100

static int (*real_gettime)(clockid_t, struct timespec *);
static atomic_long stepped;
static atomic_bool is_held;

__attribute__((constructor)) static void find_real(void) {
    real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

// In nanoseconds. The steps may have gone ahead of the real clock, and time must not go back.
static long now(void) {
    if (is_held) return stepped;
    struct timespec time;
    real_gettime(CLOCK_MONOTONIC, &time);
    long real = time.tv_sec * SECOND + time.tv_nsec;
    return real > stepped ? real : stepped;
}

// From the first step until the release, only steps move the clock. One thread steps at a time.
void step_clock(void) {
    stepped = now() + STEP;
    is_held = 1;
}

void release_clock(void) { is_held = 0; }

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC) return real_gettime(clock, time);
    long nanoseconds = now();
    *time = (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
    return 0;
}
