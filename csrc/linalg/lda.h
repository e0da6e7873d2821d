/* Statistics of weighted rows that are sorted into groups. */
#ifndef TXS_LINALG_LDA_H
#define TXS_LINALG_LDA_H

#include "linalg/matrix.h"

/* Group 0 is no group: its rows must weigh 0. */
typedef struct txs_rows {
    size_t count, columns;
    const float *values;
    const uint32_t *groups;
    const float *weights;
} txs_rows;

/* Writes totals[groups] of the weights of `count` rows. */
void txs_group_totals(const uint32_t *of_rows, const float *weights, size_t count, size_t groups,
                      float *totals);

/* Writes totals[groups] of the weights, and means[groups][columns]. An empty group's mean is 0. */
void txs_group_means(txs_dense dense, const txs_rows *rows, size_t groups, float *totals,
                     float *means);

#define TXS_ALL_GROUPS UINT32_MAX

/* Writes the covariance about their groups' means of every `skip`-th row, of one group or of all.
 * `batch` is as for txs_start_scatter. */
void txs_within_covariance(txs_dense dense, const txs_rows *rows, const float *means,
                           uint32_t group, size_t skip, float *batch, float *covariance);

/* Allocates [columns][columns] that, multiplied into rows, gives them unit covariance within
 * groups. It is measured on every `skip`-th row. */
float *txs_find_whitening(txs_call *call, const txs_rows *rows, size_t skip, const float *means,
                          txs_loading loading);

/* Gaussians of one covariance: the log likelihood of x is directions[k] · x + biases[k]. */
typedef struct txs_discriminant {
    float *directions, *biases;
} txs_discriminant;

bool txs_fit_discriminant(txs_call *call, const float *means, size_t groups, size_t columns,
                          const float *whiten, txs_discriminant *out);

#endif
