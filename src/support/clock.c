/* The clock of -time-passes. */
#include "support/clock.h"

#include <time.h>

double lap(double *clock) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    double before = *clock;
    *clock = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
    return *clock - before;
}
