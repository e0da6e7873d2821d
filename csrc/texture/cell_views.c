/* Cells seen otherwise: from further off, blurred, and without their lighting. Cost: linear in the
 * cells. */
#include "texture/cells.h"

#include "runtime/elementary.h"

typedef struct halve_job {
    txs_dense dense;
    const txs_cells *fine, *coarse;
} halve_job;

static void halve_row(void *argument, size_t y, size_t worker) {
    (void)worker;
    const halve_job *job = argument;
    const txs_cells *fine = job->fine, *coarse = job->coarse;
    txs_span ys = txs_task_span(y, 2, fine->height);
    for (size_t x = 0; x < coarse->width; x++) {
        txs_span xs = txs_task_span(x, 2, fine->width);
        float *mean = coarse->features + (y * coarse->width + x) * fine->columns, total = 0.0f;
        memset(mean, 0, fine->columns * sizeof *mean);
        for (size_t i = ys.begin; i < ys.end; i++)
            for (size_t j = xs.begin; j < xs.end; j++)
                total += fine->weights[i * fine->width + j];
        coarse->weights[y * coarse->width + x] = total / 4.0f;
        for (size_t i = ys.begin; total > 0.0f && i < ys.end; i++)
            for (size_t j = i * fine->width + xs.begin; j < i * fine->width + xs.end; j++)
                job->dense->add_scaled(fine->features + j * fine->columns, fine->weights[j] / total,
                                       fine->columns, mean);
    }
}

bool txs_halve_cells(txs_call *call, const txs_cells *fine, txs_cells *coarse) {
    *coarse = txs_new_cells(call, txs_ceil_div(fine->height, 2), txs_ceil_div(fine->width, 2),
                            fine->columns);
    halve_job job = {TXS_KERNELS(call, dense), fine, coarse};
    return txs_parallel(call, "quadtree", coarse->height, halve_row, &job);
}

typedef struct blur_job {
    txs_dense dense;
    const txs_cells *grid;
    const float *in, *taps;
    size_t columns, reach;
    float *out;
} blur_job;

static void blur_cells(void *argument, size_t index, size_t worker) {
    (void)worker;
    const blur_job *job = argument;
    const txs_cells *grid = job->grid;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(grid));
    uint32_t neighbours[TXS_CELLS_PER_TASK][9];
    size_t y = span.begin / grid->width, x = span.begin % grid->width;
    for (size_t cell = span.begin; cell < span.end; cell++) {
        for (size_t k = 0; k < 9; k++) {
            size_t i = y + (k / 3 - 1) * job->reach, j = x + (k % 3 - 1) * job->reach;
            bool counts =
                i < grid->height && j < grid->width && grid->weights[i * grid->width + j] > 0.0f;
            neighbours[cell - span.begin][k] = (uint32_t)(counts ? i * grid->width + j : cell);
        }
        if (++x == grid->width)
            x = 0, y++;
    }
    job->dense->gather(job->in, neighbours[0], span.end - span.begin, job->columns, job->taps,
                       job->out + span.begin * job->columns);
}

bool txs_blur_cells(txs_call *call, const txs_cells *grid, const float *in, size_t columns,
                    size_t reach, float *out) {
    float *taps = TXS_NEW(call, float, 9 * columns);
    for (size_t k = 0; taps && k < 9 * columns; k++)
        taps[k] = 1.0f / 9.0f;
    blur_job job = {TXS_KERNELS(call, dense), grid, in, taps, columns, reach, out};
    txs_parallel(call, "smoothing", txs_cell_tasks(grid), blur_cells, &job);
    txs_free(call, taps);
    return txs_ok(call);
}

static float size_of_log(float log_size) {
    return txs_fast_exp(0.6931472f * log_size) - 1.0f;
}

/* Light multiplies every difference, so all are scaled to give the slopes of octave 0 a fixed mean.
 * Tones go, and side values become shares of the main one. */
static void discount_light(const txs_view *view, const float *features, float *out) {
    const float *slopes = features + TXS_AT_DETAILS;
    float gain =
        32.0f / (size_of_log(0.25f * (slopes[0] + slopes[1] + slopes[2] + slopes[3])) + 0.3f);
    size_t count = txs_side_at(view->channels);
    for (size_t k = TXS_AT_DETAILS; k < count; k++)
        out[k] = 1.442695f * txs_fast_log(1.0f + gain * fabsf(size_of_log(features[k])));
    out[TXS_AT_EXTREMES] = out[TXS_AT_EXTREMES + 1] = 0.0f;
    for (size_t k = TXS_AT_DETAILS + TXS_DETAILS - 1; k < TXS_AT_COARSE; k += TXS_DETAILS)
        out[k] = features[k]; /* signs */
    float light = fmaxf(features[TXS_AT_TONES] - view->black[0], 0.25f);
    for (size_t channel = 1; channel < view->channels; channel++) {
        size_t at = txs_side_at(channel);
        out[at] = 3.0f * (features[at] - view->black[channel]) / light;
        for (size_t k = TXS_SIDE_AT_SLOPES; k < TXS_SIDE_FEATURES; k++)
            out[at + k] = features[at + k];
    }
}

bool txs_see_cells(txs_call *call, const txs_cells *cells, const txs_view *view, txs_cells *seen) {
    *seen = *cells;
    if (!view->ignore_light)
        return txs_ok(call);
    size_t columns = cells->columns;
    seen->features = TXS_ZEROS(call, float, txs_cell_count(cells) * columns);
    for (size_t cell = 0; seen->features && cell < txs_cell_count(cells); cell++)
        if (cells->weights[cell] > 0.0f)
            discount_light(view, cells->features + cell * columns, seen->features + cell * columns);
    return txs_ok(call);
}
