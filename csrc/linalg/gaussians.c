/* Class Gaussians, and Fisher's linear discriminant for a pair of them.
 *
 * Classes a and b have means m, covariances S and sample counts n. Then
 *
 *     S    = (n_a S_a + n_b S_b) / (n_a + n_b), with diagonal loading
 *     w    = S^-1 (m_a - m_b)
 *     d²   = w · (m_a - m_b)                                  the Fisher ratio
 *     f(x) = 2 w · (x - (m_a + m_b) / 2) / (d² + 2 d)
 *
 * The term 2 d shrinks f where the classes overlap: its value at the means is ±d / (d + 2). This is
 * the full-covariance form of Spann's weighting by signal-to-noise ratio (thesis, equation 5.57).
 *
 * Reference: Fisher, The use of multiple measurements in taxonomic problems, 1936.
 * Cost: columns² for each row of the sample; columns³ / 3 for a pair.
 */
#include "linalg/gaussians.h"

#include <math.h>
#include <string.h>

/* Rows. Past this a covariance is trusted no further, so a large class cannot swamp a small one. */
#define MAX_SAMPLE_COUNT 100.0f
/* Diagonal loading that even a well-sampled pair gets: a share of each variance, and a variance. */
#define MIN_LOADING 0.01f
#define MIN_VARIANCE 1e-4f
#define MIN_FISHER_RATIO 1e-3f /* keeps f finite for equal means */

bool txs_fit_gaussians(txs_call *call, const txs_rows *sample, size_t count,
                       txs_gaussians *gaussians) {
    size_t size = sample->columns;
    *gaussians = (txs_gaussians){.count = count, .columns = size};
    gaussians->sample_counts = TXS_NEW(call, float, count + 1);
    gaussians->means = TXS_NEW(call, float, (count + 1) * size);
    gaussians->covariances = TXS_ZEROS(call, float, (count + 1) * size * size);
    float batch[TXS_SCATTER_BATCH * TXS_MAX_GAUSSIAN_COLUMNS];
    if (!txs_ok(call))
        return false;
    txs_dense dense = TXS_KERNELS(call, dense);
    txs_group_means(dense, sample, count + 1, gaussians->sample_counts, gaussians->means);
    for (uint32_t k = 0; k <= count; k++) {
        txs_within_covariance(dense, sample, gaussians->means, k, 1, batch,
                              gaussians->covariances + k * size * size);
        gaussians->sample_counts[k] = fminf(gaussians->sample_counts[k] + 1.0f, MAX_SAMPLE_COUNT);
    }
    return true;
}

void txs_fit_pairwise_lda(txs_dense dense, const txs_gaussians *gaussians, size_t first,
                          size_t second, const size_t *used, size_t count, txs_pairwise_lda *lda) {
    size_t columns = gaussians->columns;
    size_t size = txs_round_up(count, TXS_VECTOR);
    const float *means[2] = {gaussians->means + first * columns,
                             gaussians->means + second * columns};
    const float *covariances[2] = {gaussians->covariances + first * columns * columns,
                                   gaussians->covariances + second * columns * columns};
    float sample_counts = gaussians->sample_counts[first] + gaussians->sample_counts[second];
    float share = gaussians->sample_counts[first] / sample_counts;
    float within[TXS_MAX_GAUSSIAN_COLUMNS * TXS_MAX_GAUSSIAN_COLUMNS];
    float w[TXS_MAX_GAUSSIAN_COLUMNS] = {0};
    memset(within, 0, size * size * sizeof *within);
    for (size_t i = 0; i < count; i++) {
        w[i] = means[0][used[i]] - means[1][used[i]];
        for (size_t j = i; j < count; j++) {
            size_t at = used[i] * columns + used[j];
            within[i * size + j] = share * covariances[0][at] + (1.0f - share) * covariances[1][at];
        }
    }
    txs_regularise(within, size,
                   (txs_loading){MIN_LOADING + txs_loading_for(sample_counts), MIN_VARIANCE});
    txs_cholesky(dense, within, size);
    txs_solve(dense, within, size, w);

    *lda = (txs_pairwise_lda){.fisher_ratio = 0.0f};
    for (size_t i = 0; i < count; i++)
        lda->fisher_ratio += w[i] * (means[0][used[i]] - means[1][used[i]]);
    lda->fisher_ratio = fmaxf(lda->fisher_ratio, MIN_FISHER_RATIO);
    float scale = 2.0f / (lda->fisher_ratio + 2.0f * sqrtf(lda->fisher_ratio));
    for (size_t i = 0; i < count; i++) {
        lda->weights[used[i]] = scale * w[i];
        lda->bias -= scale * w[i] * 0.5f * (means[0][used[i]] + means[1][used[i]]);
    }
}
