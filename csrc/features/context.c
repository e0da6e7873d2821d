/* Context features. One cell holds too few pixels to tell alike textures apart, so a classifier
 * also gets local means of the most telling features. With B(d) a 3 x 3 box of dilation d:
 *
 *     near = B(1) x,    far = B(3) B(2) near
 *
 * Cost: 27 products for each context feature of each cell.
 */
#include "features/context.h"

enum { MAX_CHANNELS = 3 }; /* that have context features */

size_t txs_list_context(size_t channels, size_t chosen[TXS_CONTEXT_FEATURES]) {
    /* Where the derivatives of each octave begin, with the first differences. */
    enum {
        FINE = TXS_AT_DERIVATIVES,
        MIDDLE = FINE + TXS_DERIVATIVES,
        COARSE = MIDDLE + TXS_DERIVATIVES
    };
    /* clang-format off */
    static const size_t luminance[] = {
        TXS_AT_INTENSITIES, TXS_AT_INTENSITIES + 1, TXS_AT_INTENSITIES + 4,
        TXS_AT_EXTREMES, TXS_AT_EXTREMES + 1,
        FINE, FINE + 1, FINE + 2, FINE + 3,
        MIDDLE, MIDDLE + 1, MIDDLE + 2, MIDDLE + 3,
        COARSE, COARSE + 1,
        TXS_AT_COARSE, TXS_AT_COARSE + 1,
        FINE + TXS_LAPLACIAN, MIDDLE + TXS_LAPLACIAN, COARSE + TXS_LAPLACIAN};
    /* clang-format on */
    size_t count = sizeof luminance / sizeof *luminance;
    memcpy(chosen, luminance, sizeof luminance);
    for (size_t channel = 1; channel < txs_min(channels, MAX_CHANNELS); channel++) {
        /* The value, and the gradient at octave 1. */
        chosen[count++] = txs_chroma_at(channel) + TXS_CHROMA_AT_VALUE;
        chosen[count++] =
            txs_chroma_at(channel) + TXS_CHROMA_AT_DERIVATIVES + TXS_CHROMA_DERIVATIVES;
    }
    return count;
}

typedef struct gather_job {
    const txs_cells *cells;
    size_t count, chosen[TXS_CONTEXT_FEATURES];
    float *out;
} gather_job;

static void gather_features(void *argument, size_t index, size_t worker) {
    (void)worker;
    const gather_job *job = argument;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(job->cells));
    for (size_t cell = span.begin; cell < span.end; cell++)
        for (size_t k = 0; k < TXS_CONTEXT_FEATURES; k++)
            job->out[cell * TXS_CONTEXT_FEATURES + k] =
                k < job->count ? job->cells->features[cell * job->cells->columns + job->chosen[k]]
                               : 0.0f;
}

bool txs_extract_context(txs_call *call, const txs_cells *cells, size_t channels,
                         txs_cells context[2]) {
    size_t size = txs_cell_count(cells) * TXS_CONTEXT_FEATURES;
    for (size_t k = 0; k < 2; k++)
        context[k] = (txs_cells){cells->height, cells->width, TXS_CONTEXT_FEATURES,
                                 TXS_NEW(call, float, size), cells->weights};
    float *near = context[0].features, *far = context[1].features;
    gather_job job = {cells, .out = TXS_NEW(call, float, size)};
    job.count = txs_list_context(channels, job.chosen);
    txs_parallel(call, "context", txs_cell_tasks(cells), gather_features, &job);
    txs_blur_cells(call, cells, job.out, TXS_CONTEXT_FEATURES, 1, near);
    txs_blur_cells(call, cells, near, TXS_CONTEXT_FEATURES, 2, job.out);
    txs_blur_cells(call, cells, job.out, TXS_CONTEXT_FEATURES, 3, far);
    txs_free(call, job.out);
    return txs_ok(call);
}
