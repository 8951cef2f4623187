#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <time.h>

static inline double clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Seconds since some fixed moment. It never runs backwards.
static inline double clock_seconds(void) {
    return clock_read(CLOCK_MONOTONIC);
}

#endif
