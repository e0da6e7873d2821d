/* Order statistics: medians and quantiles without sorting. */
#ifndef TXS_RUNTIME_SELECT_H
#define TXS_RUNTIME_SELECT_H

#include <stddef.h>

/* The value that would stand at `rank` if the values were sorted. Moves it there, with none greater
 * before it and none less after. No NaN. */
double txs_select(double *values, size_t count, size_t rank);

static inline double txs_median(double *values, size_t count) {
    return txs_select(values, count, count / 2);
}

#endif
