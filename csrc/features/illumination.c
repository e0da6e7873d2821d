/* Illumination normalisation. Light multiplies an image, and so every difference in it. A cell's
 * features are freed of the light by dividing
 *
 *     differences  by the cell's contrast, the mean magnitude of its first differences
 *     chroma       by the cell's luminance, both measured from black
 *
 * and by dropping the intensities and the signs, which no such division can mend.
 *
 * Cost: linear in the features of the cells.
 */
#include "features/illumination.h"

#define MIN_CONTRAST 0.01f /* noise floors; added to a contrast, which divides */
#define MIN_LIGHT 0.25f    /* luminance above black, which divides too */

/* These three bring normalised features into the range that the networks were trained on. */
#define NORMAL_CONTRAST 0.8f /* channel units */
#define NORMAL_LIGHT 3.0f    /* channel units */
#define LOG_MEAN_EXCESS 0.5f /* doublings by which a log of a mean exceeds a mean of logs */

static float light_of(const txs_preprocessing *preprocessing, const float *features) {
    return fmaxf(features[TXS_AT_INTENSITIES] - preprocessing->black[0], MIN_LIGHT);
}

static void normalise_cell(const txs_preprocessing *preprocessing, const float *features,
                           float *out) {
    float contrast = MIN_CONTRAST;
    for (size_t k = 0; k < TXS_DIRECTIONS; k++)
        contrast += txs_magnitude_of_log(features[TXS_AT_MAGNITUDES + k]) / TXS_DIRECTIONS;
    size_t count = txs_chroma_at(preprocessing->channels);
    for (size_t k = TXS_AT_DERIVATIVES; k < count; k++)
        out[k] = txs_log_magnitude(txs_magnitude_of_log(features[k]) * NORMAL_CONTRAST / contrast);
    /* A mean of logs keeps a trace of the light, which at the finest octave is steady enough to
     * make a class. There the most similar plain magnitudes stand in. */
    static const uint8_t stand_ins[TXS_LAPLACIAN_SIGN] = {0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7};
    for (size_t k = 0; k < TXS_LAPLACIAN_SIGN; k++)
        out[TXS_AT_DERIVATIVES + k] = out[TXS_AT_MAGNITUDES + stand_ins[k]] - LOG_MEAN_EXCESS;
    out[TXS_AT_EXTREMES] = out[TXS_AT_EXTREMES + 1] = 0.0f;
    for (size_t k = TXS_AT_DERIVATIVES + TXS_LAPLACIAN_SIGN; k < TXS_AT_COARSE;
         k += TXS_DERIVATIVES)
        out[k] = 0.0f;
    float light = light_of(preprocessing, features);
    for (size_t channel = 1; channel < preprocessing->channels; channel++) {
        size_t at = txs_chroma_at(channel);
        if (txs_is_depth_channel(preprocessing, channel)) { /* it is a ratio already */
            memcpy(out + at, features + at, TXS_CHROMA_FEATURES * sizeof *out);
            continue;
        }
        out[at] = NORMAL_LIGHT * (features[at] - preprocessing->black[channel]) / light;
        for (size_t k = TXS_CHROMA_AT_REGRESSIONS; k < TXS_CHROMA_FEATURES; k++)
            out[at + k] = features[at + k];
    }
}

bool txs_normalise_illumination(txs_call *call, const txs_cells *cells,
                                const txs_preprocessing *preprocessing, txs_cells *normalised) {
    *normalised = *cells;
    if (!preprocessing->ignore_brightness)
        return txs_ok(call);
    size_t columns = cells->columns;
    normalised->features = TXS_ZEROS(call, float, txs_cell_count(cells) * columns);
    for (size_t cell = 0; normalised->features && cell < txs_cell_count(cells); cell++)
        if (cells->weights[cell] > 0.0f)
            normalise_cell(preprocessing, cells->features + cell * columns,
                           normalised->features + cell * columns);
    return txs_ok(call);
}

/* From the first differences at octaves 0 and 1, since pointwise features have no magnitudes. */
static float pointwise_contrast(const float *features) {
    float sum = 0.0f;
    for (size_t k = TXS_AT_DERIVATIVES; k < TXS_AT_DERIVATIVES + TXS_DIRECTIONS; k++)
        sum += features[k] + features[k + TXS_DERIVATIVES];
    return txs_magnitude_of_log(sum / (2 * TXS_DIRECTIONS)) + MIN_CONTRAST;
}

void txs_relight_pointwise(const txs_preprocessing *preprocessing, const float *reference,
                           float *features) {
    float gain = pointwise_contrast(reference) / pointwise_contrast(features);
    float light = light_of(preprocessing, reference) / light_of(preprocessing, features);
    for (size_t k = TXS_INTENSITIES; k < txs_pointwise_count(preprocessing->channels); k++) {
        bool sign = k < TXS_POINTWISE_LUMINANCE &&
                    (k - TXS_AT_DERIVATIVES) % TXS_DERIVATIVES == TXS_LAPLACIAN_SIGN;
        if (txs_pointwise_is_intensity(k)) {
            float black =
                preprocessing->black[1 + (k - TXS_POINTWISE_LUMINANCE) / TXS_POINTWISE_CHROMA];
            features[k] = black + (features[k] - black) * light;
        } else if (!sign) {
            features[k] =
                txs_log_magnitude(txs_magnitude_of_log(features[k]) * gain * TXS_NOISE_FLOOR);
        }
    }
    memcpy(features, reference, TXS_INTENSITIES * sizeof *features);
}
