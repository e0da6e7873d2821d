/* A Gaussian with a full covariance for each class. */
#ifndef TXS_LINALG_GAUSSIANS_H
#define TXS_LINALG_GAUSSIANS_H

#include "linalg/lda.h"

enum { TXS_MAX_GAUSSIAN_COLUMNS = 72 }; /* so that a covariance fits on the stack */

/* Rows are indexed by label, from 1 to `count`. */
typedef struct txs_gaussians {
    size_t count, columns;
    float *sample_counts; /* how far each covariance can be trusted */
    float *means, *covariances;
} txs_gaussians;

/* From weighted rows with labels up to `count`. */
bool txs_fit_gaussians(txs_call *call, const txs_rows *sample, size_t count,
                       txs_gaussians *gaussians);

/* The diagonal loading, as a share, that a covariance of so many samples needs. */
static inline float txs_loading_for(float sample_count) {
    return 2.0f / sample_count;
}

/* f(x) = weights · x + bias, which is positive for the first class and negative for the second. */
typedef struct txs_pairwise_lda {
    float weights[TXS_MAX_GAUSSIAN_COLUMNS], bias;
    float fisher_ratio; /* the squared Mahalanobis distance between the two means */
} txs_pairwise_lda;

/* Uses the `count` columns listed in `used`, rising. The others get a weight of 0. */
void txs_fit_pairwise_lda(txs_dense dense, const txs_gaussians *gaussians, size_t first,
                          size_t second, const size_t *used, size_t count, txs_pairwise_lda *lda);

#endif
