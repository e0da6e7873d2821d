/* A Gaussian for each look, and Fisher's discriminant for each pair of looks: the full-covariance
 * form of Spann's weighting of features by their signal-to-noise ratio (thesis, eq. 5.57).
 *
 * Cost: features² for each cell of the sample; features³ / 3 for a cue.
 */
#include "texture/looks.h"

#define FULL_SUPPORT 100.0f

void txs_take_pixel_features(const float *features, size_t channels, float *out) {
    memset(out, 0, txs_pixel_features(channels) * sizeof *out);
    memcpy(out, features, TXS_PIXEL_MAIN * sizeof *out);
    for (size_t channel = 1; channel < channels; channel++)
        memcpy(out + TXS_PIXEL_MAIN + (channel - 1) * TXS_PIXEL_SIDE,
               features + txs_side_at(channel), TXS_PIXEL_SIDE * sizeof *out);
}

bool txs_measure_looks(txs_call *call, const txs_rows *sample, size_t count, txs_looks *looks) {
    size_t size = sample->columns;
    *looks = (txs_looks){.count = count, .columns = size};
    looks->ids = TXS_NEW(call, uint16_t, count + 1);
    looks->support = TXS_NEW(call, float, count + 1);
    looks->means = TXS_NEW(call, float, (count + 1) * size);
    looks->covariances = TXS_ZEROS(call, float, (count + 1) * size * size);
    float batch[TXS_SCATTER_BATCH * TXS_MOST_PIXEL_FEATURES];
    if (!txs_ok(call))
        return false;
    txs_dense dense = TXS_KERNELS(call, dense);
    txs_group_means(dense, sample, count + 1, looks->support, looks->means);
    for (uint32_t k = 0; k <= count; k++) {
        txs_within_covariance(dense, sample, looks->means, k, 1, batch,
                              looks->covariances + k * size * size);
        looks->ids[k] = (uint16_t)k;
        looks->support[k] = fminf(looks->support[k] + 1.0f, FULL_SUPPORT);
    }
    return true;
}

void txs_find_cue(txs_dense dense, const txs_looks *looks, size_t channels, size_t first,
                  size_t second, bool tones_only, txs_cue *cue) {
    size_t columns = looks->columns, used[TXS_MOST_PIXEL_FEATURES], count = 0;
    for (size_t k = 0; k < TXS_PIXEL_MAIN + (channels - 1) * TXS_PIXEL_SIDE; k++)
        if (!tones_only || k < TXS_TONES ||
            (k >= TXS_PIXEL_MAIN && (k - TXS_PIXEL_MAIN) % TXS_PIXEL_SIDE == 0))
            used[count++] = k;
    size_t size = txs_round_up(count, TXS_VECTOR);
    const float *means[2] = {looks->means + first * columns, looks->means + second * columns};
    const float *spreads[2] = {looks->covariances + first * columns * columns,
                               looks->covariances + second * columns * columns};
    float support = looks->support[first] + looks->support[second];
    float share = looks->support[first] / support;
    float within[TXS_MOST_PIXEL_FEATURES * TXS_MOST_PIXEL_FEATURES];
    float line[TXS_MOST_PIXEL_FEATURES] = {0};
    memset(within, 0, size * size * sizeof *within);
    for (size_t i = 0; i < count; i++) {
        line[i] = means[0][used[i]] - means[1][used[i]];
        for (size_t j = i; j < count; j++) {
            size_t at = used[i] * columns + used[j];
            within[i * size + j] = share * spreads[0][at] + (1.0f - share) * spreads[1][at];
        }
    }
    txs_stiffen(within, size, 0.01f + 2.0f / support, 1e-4f);
    txs_cholesky(dense, within, size);
    txs_solve(dense, within, size, line);

    *cue = (txs_cue){.separation = 0.0f};
    for (size_t i = 0; i < count; i++)
        cue->separation += line[i] * (means[0][used[i]] - means[1][used[i]]);
    cue->separation = fmaxf(cue->separation, 1e-3f);
    /* A weak cue is scaled by its noise instead, so that it stays within bounds. */
    float scale = 2.0f / (cue->separation + 2.0f * sqrtf(cue->separation));
    for (size_t i = 0; i < count; i++) {
        cue->weights[used[i]] = scale * line[i];
        cue->bias -= scale * line[i] * 0.5f * (means[0][used[i]] + means[1][used[i]]);
    }
}
