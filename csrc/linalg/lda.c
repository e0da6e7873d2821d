/* Linear discriminant analysis (LDA): Gaussians that share one covariance.
 *
 * With the weighted mean m_k of each group, and the covariance S of rows about their own means:
 *
 *     score_k(x) = m_k' S^-1 x - m_k' S^-1 m_k / 2
 *
 * S^-1 is kept as W W', where the whitening matrix W is the inverse of the Cholesky factor of S.
 *
 * Reference: Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 4.3.
 * Cost: columns² for each row used and each group, and columns³ once.
 */
#include "linalg/lda.h"

#include <math.h>
#include <string.h>

void txs_group_totals(const uint32_t *of_rows, const float *weights, size_t count, size_t groups,
                      float *totals) {
    memset(totals, 0, groups * sizeof *totals);
    for (size_t i = 0; i < count; i++)
        totals[of_rows[i]] += weights[i];
}

void txs_group_means(txs_dense dense, const txs_rows *rows, size_t groups, float *totals,
                     float *means) {
    txs_group_totals(rows->groups, rows->weights, rows->count, groups, totals);
    memset(means, 0, groups * rows->columns * sizeof *means);
    dense->scatter(rows->values, rows->groups, rows->weights, rows->count, rows->columns, means);
    for (size_t k = 0; k < groups; k++, means += rows->columns) {
        float scale = totals[k] > 0.0f ? 1.0f / totals[k] : 0.0f;
        for (size_t j = 0; j < rows->columns; j++)
            means[j] *= scale;
    }
}

void txs_within_covariance(txs_dense dense, const txs_rows *rows, const float *means,
                           uint32_t group, size_t skip, float *batch, float *covariance) {
    txs_scatter scatter = txs_start_scatter(dense, rows->columns, batch, covariance);
    float total = 0.0f;
    for (size_t i = 0; i < rows->count; i += skip)
        if (rows->weights[i] > 0.0f && (group == TXS_ALL_GROUPS || group == rows->groups[i])) {
            txs_scatter_difference(&scatter, rows->values + i * rows->columns,
                                   means + rows->groups[i] * rows->columns,
                                   sqrtf(rows->weights[i]));
            total += rows->weights[i];
        }
    txs_finish_scatter(&scatter, total);
}

float *txs_find_whitening(txs_call *call, const txs_rows *rows, size_t skip, const float *means,
                          txs_loading loading) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t size = rows->columns;
    float *whiten = TXS_NEW(call, float, size *size);
    float *within = TXS_NEW(call, float, (size + TXS_SCATTER_BATCH) * size);
    if (!txs_ok(call))
        return NULL;
    txs_within_covariance(dense, rows, means, TXS_ALL_GROUPS, skip, within + size * size, within);
    txs_whitening(dense, within, size, loading, whiten);
    txs_free(call, within);
    return whiten;
}

bool txs_fit_discriminant(txs_call *call, const float *means, size_t groups, size_t columns,
                          const float *whiten, txs_discriminant *out) {
    txs_dense dense = TXS_KERNELS(call, dense);
    out->directions = TXS_NEW(call, float, groups *columns);
    out->biases = TXS_NEW(call, float, groups);
    float *white = TXS_NEW(call, float, (groups + columns) * columns);
    if (!txs_ok(call))
        return false;
    txs_multiply(dense, means, whiten, groups, columns, columns, white);
    for (size_t k = 0; k < groups; k++)
        out->biases[k] = -0.5f * dense->dot(white + k * columns, white + k * columns, columns);
    txs_transpose(whiten, columns, columns, white + groups * columns);
    txs_multiply(dense, white, white + groups * columns, groups, columns, columns, out->directions);
    txs_free(call, white);
    return true;
}
