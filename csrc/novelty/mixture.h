/* A Gaussian mixture whose components share one covariance, and distances from it. */
#ifndef TXS_NOVELTY_MIXTURE_H
#define TXS_NOVELTY_MIXTURE_H

#include "linalg/matrix.h"

enum {
    TXS_MAX_COMPONENTS = 256,
    TXS_MIXTURE_BATCH = 64 /* rows that are measured at once */
};

typedef struct txs_mixture {
    size_t columns, count;
    float *means;      /* [count][columns] */
    float *covariance; /* [columns][columns] */
} txs_mixture;

/* Allocates a mixture of rows[count][columns]. Its components start from rows[starts[k]]. */
bool txs_fit_mixture(txs_call *call, const float *rows, size_t count, size_t columns,
                     const size_t *starts, size_t components, txs_mixture *mixture);

/* A mixture, made ready for measuring. */
typedef struct txs_metric {
    txs_dense dense;
    size_t columns, count;
    float *whiten;            /* [columns][columns]; NULL for plain Euclidean distances */
    float *means;             /* [count][columns], whitened */
    float *products, *biases; /* a linear score for each mean, which is least for the nearest */
} txs_metric;

/* Allocates a metric. Check txs_ok before use. */
txs_metric txs_new_metric(txs_call *call, const txs_mixture *mixture);

/* How many floats of work space txs_measure_rows needs. */
static inline size_t txs_metric_floats(const txs_metric *metric) {
    return TXS_MIXTURE_BATCH * (metric->columns + txs_round_up(metric->count, TXS_VECTOR));
}

/* Writes the distance of each row from its nearest component, in standard deviations for each
 * column. So the mixture's own rows measure about 1. Distances are always finite. */
void txs_measure_rows(const txs_metric *metric, const float *rows, size_t count, float *work,
                      float *distances);

#endif
