/* The channels are the leading principal components, and a class may differ in a band that adds
 * little to any of them. So each band is also kept by itself, standardised.
 *
 * Cost: one pass over the samples, and 2.5 bytes for each.
 */
#include "features/spectra.h"

typedef struct spectra_job {
    const txs_planes_kernels *kernels;
    const txs_source *source;
    const float *band_scales;
    const txs_planes *out;
} spectra_job;

static void read_row(void *argument, size_t y, size_t worker) {
    (void)worker;
    enum { RUN = 128 }; /* pixels whose bands all stay in the cache */
    const spectra_job *job = argument;
    for (size_t first = 0; first < job->out->width; first += RUN)
        for (size_t band = 0; band < job->out->count; band++) {
            size_t count = txs_min(RUN, job->out->width - first);
            float values[RUN], centre = job->band_scales[2 * band],
                               gain = job->band_scales[2 * band + 1];
            txs_read_row(job->source, band, (ptrdiff_t)y, (ptrdiff_t)first, count, values);
            for (size_t x = 0; x < count; x++)
                values[x] = (values[x] - centre) * gain;
            job->kernels->compress(values, TXS_LINEAR_RANGE, count);
            job->kernels->pack(values, TXS_ONE, (txs_block_shape){1, count, 0, 0},
                               txs_plane_row(job->out, band, y) + first);
        }
}

bool txs_extract_spectra(txs_call *call, const txs_source *source,
                         const txs_preprocessing *preprocessing, txs_planes *levels) {
    levels[0] = txs_new_planes(call, source, 0, source->bands);
    spectra_job job = {TXS_KERNELS(call, planes), source, preprocessing->band_scales, levels};
    txs_parallel(call, "spectra", source->height, read_row, &job);
    for (size_t level = 1; level < TXS_SPECTRAL_LEVELS; level++)
        txs_downsample_planes(call, source, &levels[level - 1], &levels[level]);
    return txs_ok(call);
}
