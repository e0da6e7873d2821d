/* A Gaussian for each look, and Fisher's discriminant for each pair of looks: the full-covariance
 * form of Spann's weighting of features by their signal-to-noise ratio (thesis, eq. 5.57).
 *
 * Cost: features² for each cell of the sample; features³ / 3 for a cue.
 */
#include "linalg/gaussians.h"

#define MAX_SAMPLE_COUNT 100.0f

void txs_take_pixel_features(const float *features, size_t channels, float *out) {
    memset(out, 0, txs_pixel_features(channels) * sizeof *out);
    memcpy(out, features, TXS_PIXEL_LUMINANCE * sizeof *out);
    for (size_t channel = 1; channel < channels; channel++)
        memcpy(out + TXS_PIXEL_LUMINANCE + (channel - 1) * TXS_PIXEL_CHROMA,
               features + txs_chroma_at(channel), TXS_PIXEL_CHROMA * sizeof *out);
}

bool txs_fit_gaussians(txs_call *call, const txs_rows *sample, size_t count,
                       txs_gaussians *gaussians) {
    size_t size = sample->columns;
    *gaussians = (txs_gaussians){.count = count, .columns = size};
    gaussians->ids = TXS_NEW(call, uint16_t, count + 1);
    gaussians->sample_counts = TXS_NEW(call, float, count + 1);
    gaussians->means = TXS_NEW(call, float, (count + 1) * size);
    gaussians->covariances = TXS_ZEROS(call, float, (count + 1) * size * size);
    float batch[TXS_SCATTER_BATCH * TXS_MAX_PIXEL_FEATURES];
    if (!txs_ok(call))
        return false;
    txs_dense dense = TXS_KERNELS(call, dense);
    txs_group_means(dense, sample, count + 1, gaussians->sample_counts, gaussians->means);
    for (uint32_t k = 0; k <= count; k++) {
        txs_within_covariance(dense, sample, gaussians->means, k, 1, batch,
                              gaussians->covariances + k * size * size);
        gaussians->ids[k] = (uint16_t)k;
        gaussians->sample_counts[k] = fminf(gaussians->sample_counts[k] + 1.0f, MAX_SAMPLE_COUNT);
    }
    return true;
}

void txs_fit_pairwise_lda(txs_dense dense, const txs_gaussians *gaussians, size_t channels,
                          size_t first, size_t second, bool intensities_only,
                          txs_pairwise_lda *lda) {
    size_t columns = gaussians->columns, used[TXS_MAX_PIXEL_FEATURES], count = 0;
    for (size_t k = 0; k < TXS_PIXEL_LUMINANCE + (channels - 1) * TXS_PIXEL_CHROMA; k++)
        if (!intensities_only || k < TXS_INTENSITIES ||
            (k >= TXS_PIXEL_LUMINANCE && (k - TXS_PIXEL_LUMINANCE) % TXS_PIXEL_CHROMA == 0))
            used[count++] = k;
    size_t size = txs_round_up(count, TXS_VECTOR);
    const float *means[2] = {gaussians->means + first * columns,
                             gaussians->means + second * columns};
    const float *spreads[2] = {gaussians->covariances + first * columns * columns,
                               gaussians->covariances + second * columns * columns};
    float sample_counts = gaussians->sample_counts[first] + gaussians->sample_counts[second];
    float share = gaussians->sample_counts[first] / sample_counts;
    float within[TXS_MAX_PIXEL_FEATURES * TXS_MAX_PIXEL_FEATURES];
    float line[TXS_MAX_PIXEL_FEATURES] = {0};
    memset(within, 0, size * size * sizeof *within);
    for (size_t i = 0; i < count; i++) {
        line[i] = means[0][used[i]] - means[1][used[i]];
        for (size_t j = i; j < count; j++) {
            size_t at = used[i] * columns + used[j];
            within[i * size + j] = share * spreads[0][at] + (1.0f - share) * spreads[1][at];
        }
    }
    txs_regularise(within, size, 0.01f + 2.0f / sample_counts, 1e-4f);
    txs_cholesky(dense, within, size);
    txs_solve(dense, within, size, line);

    *lda = (txs_pairwise_lda){.fisher_ratio = 0.0f};
    for (size_t i = 0; i < count; i++)
        lda->fisher_ratio += line[i] * (means[0][used[i]] - means[1][used[i]]);
    lda->fisher_ratio = fmaxf(lda->fisher_ratio, 1e-3f);
    /* A weak cue is scaled by its noise instead, so that it stays within bounds. */
    float scale = 2.0f / (lda->fisher_ratio + 2.0f * sqrtf(lda->fisher_ratio));
    for (size_t i = 0; i < count; i++) {
        lda->weights[used[i]] = scale * line[i];
        lda->bias -= scale * line[i] * 0.5f * (means[0][used[i]] + means[1][used[i]]);
    }
}
