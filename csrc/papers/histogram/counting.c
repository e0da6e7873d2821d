/* The spectral histograms of labelled regions. Cost: pixels x filters. */
#include <string.h>

#include "labels/labels.h"
#include "papers/histogram/features.h"

typedef struct region_job {
    const txs_labels_kernels *kernels;
    const texseg_codes *codes;
    const uint16_t *labels;
    size_t n_regions;
    txs_scratch counts; /* [region][filter][bin, then one for none][WAYS] */
} region_job;

enum { TASK_PIXELS = 1 << 17, WAYS = 4 };

static void count_regions(void *argument, size_t index, size_t worker) {
    const region_job *job = argument;
    size_t pixels = job->codes->height * job->codes->width, bins = job->codes->bins;
    txs_span part = txs_task_span(index, TASK_PIXELS, pixels);
    for (size_t begin = part.begin, end; begin < part.end; begin = end) {
        end = job->kernels->run_end(job->labels, begin, part.end);
        size_t region = job->labels[begin] - 1u;
        for (size_t f = 0; region < job->n_regions && f < job->codes->n_filters; f++) {
            const uint8_t *codes = job->codes->codes + f * pixels;
            size_t *counts = (size_t *)txs_scratch_of(job->counts, worker) +
                             (region * job->codes->n_filters + f) * (bins + 1) * WAYS;
            for (size_t i = begin; i < end; i++) /* equal neighbours do not wait on one counter */
                counts[txs_min(codes[i], bins) * WAYS + i % WAYS]++;
        }
    }
}

bool txs_region_histograms(txs_call *call, const texseg_codes *codes, const uint16_t *labels,
                           size_t n_regions, double *out) {
    size_t bins = codes->bins, histograms = n_regions * codes->n_filters, pitch = (bins + 1) * WAYS;
    region_job job = {TXS_KERNELS(call, labels), codes, labels, n_regions,
                      txs_new_zeroed_scratch(call, histograms * pitch, sizeof(size_t))};
    if (!txs_ok(call))
        return false;
    txs_parallel(call, "region histograms", txs_ceil_div(codes->height * codes->width, TASK_PIXELS),
                 count_regions, &job);
    for (size_t h = 0; h < histograms; h++, out += bins) {
        double total = 0.0;
        for (size_t bin = 0; bin < bins; total += out[bin++]) {
            out[bin] = 0.0;
            for (size_t k = 0; k < txs_workers(call) * WAYS; k++)
                out[bin] += (double)((size_t *)txs_scratch_of(
                    job.counts, k / WAYS))[h * pitch + bin * WAYS + k % WAYS];
        }
        for (size_t bin = 0; total && bin < bins; bin++)
            out[bin] /= total;
    }
    txs_free(call, job.counts.memory);
    return txs_ok(call);
}

texseg_status texseg_region_histograms(texseg_context *context, const texseg_codes *codes,
                                       const uint16_t *labels, size_t n_regions, double *out) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_codes(&call, codes, out) &&
        TXS_REQUIRE(&call, labels && n_regions <= UINT16_MAX,
                    "labels is NULL, or n_regions is over 65535"))
        txs_region_histograms(&call, codes, labels, n_regions, out);
    return txs_end(&call);
}
