/* Timing for the C benchmarks. Include it first. */
#ifndef STOPWATCH_H
#define STOPWATCH_H

#define _POSIX_C_SOURCE 199309L
#include <time.h>

static inline double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

/* Sets `best` to the least time of `statement`, over at least two runs and 50 ms. One run of
 * over 200 ms is enough. */
#define BEST_MS(best, statement)                                                                   \
    do {                                                                                           \
        double first = now_ms();                                                                   \
        for (int runs = 0; now_ms() - first < (runs < 2 ? 200.0 : 50.0); runs++) {                 \
            double start = now_ms();                                                               \
            statement;                                                                             \
            double taken = now_ms() - start;                                                       \
            best = !runs || taken < best ? taken : best;                                           \
        }                                                                                          \
    } while (0)

#endif
