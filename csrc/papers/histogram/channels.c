/* Decorrelated channels, which texseg.h calls tones: the cosine transform across the n bands.
 *
 *     channel 0 = Σ band_b / n,    channel k = √2 Σ cos(π k (b + 1/2) / n) band_b / n
 *
 * Bands are mostly alike, so histograms of each would repeat one another.
 *
 * Reference: for RGB these are, but for scale, I1, I2 and I3 of Ohta, Kanade and Sakai, Color
 * information for region segmentation, 1980.
 * Cost: pixels x bands a channel.
 */
#include <math.h>

#include "papers/histogram/features.h"
#include "runtime/elementary.h"

typedef struct channel_job {
    const txs_filter_kernels *kernels;
    const txs_source *source;
    float weights[TEXSEG_MAX_BANDS];
    size_t margin, rows;
    float *plane;
} channel_job;

static double weight_of(size_t channel, size_t band, size_t bands) {
    double phase = TXS_PI * (double)channel * ((double)band + 0.5) / (double)bands;
    return (channel ? sqrt(2.0) * txs_cos(phase) : 1.0) / (double)bands;
}

double txs_channel_origin(const txs_source *source, size_t channel) {
    double origin = 0.0;
    for (size_t band = 0; band < source->bands; band++)
        origin += weight_of(channel, band, source->bands) * txs_original_value(source, band, 0.0);
    return origin;
}

static void mix_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const channel_job *job = argument;
    const txs_source *source = job->source;
    size_t pitch = source->width + 2 * job->margin;
    txs_span rows = txs_task_span(index, job->rows, source->height);
    for (size_t y = rows.begin; y < rows.end; y++)
        for (size_t x = 0; x < pitch; x += TXS_CHUNK) {
            size_t count = txs_min(TXS_CHUNK, pitch - x);
            float values[TXS_CHUNK], sums[2][TXS_CHUNK], *out = job->plane + y * pitch + x;
            for (size_t band = 0; band < source->bands; band++) {
                txs_read_row(source, band, (ptrdiff_t)y, (ptrdiff_t)x - (ptrdiff_t)job->margin,
                             count, values);
                const float *parts[2] = {values, sums[band % 2]},
                            taps[2] = {job->weights[band], 1.0f};
                job->kernels->convolve[TXS_ASYMMETRIC](
                    parts, taps, band ? 2 : 1, count,
                    band + 1 < source->bands ? sums[(band + 1) % 2] : out);
            }
        }
}

float *txs_read_channel(txs_call *call, const txs_source *source, size_t channel, size_t margin) {
    size_t pitch = source->width + 2 * margin;
    channel_job job = {.kernels = TXS_KERNELS(call, filter),
                       .source = source,
                       .margin = margin,
                       .rows = txs_rows_per_task(pitch * source->bands),
                       .plane = TXS_NEW(call, float, txs_product(source->height, pitch))};
    for (size_t band = 0; band < source->bands; band++)
        job.weights[band] = (float)weight_of(channel, band, source->bands);
    return txs_parallel(call, "channels", txs_ceil_div(source->height, job.rows), mix_rows, &job)
               ? job.plane
               : NULL;
}
