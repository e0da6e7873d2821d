/* Cells seen otherwise: from further off, blurred, and without their lighting. Cost: linear in the
 * cells. */
#include "texture/cells.h"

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
    const float *in;
    size_t columns, reach;
    float *out;
} blur_job;

/* Which of the three cells of a column count, in bits 0, 3 and 6. */
static unsigned column_counts(const blur_job *job, size_t y, size_t x) {
    const txs_cells *grid = job->grid;
    unsigned bits = 0;
    for (size_t k = 0, i = y - job->reach; x < grid->width && k < 3; k++, i += job->reach)
        bits |= (unsigned)(i < grid->height && grid->weights[i * grid->width + x] > 0.0f) << 3 * k;
    return bits;
}

static void blur_run(const blur_job *job, size_t first, size_t count, unsigned counting) {
    const float *from[9];
    for (size_t k = 0; k < 9; k++) {
        size_t step = ((k / 3 - 1) * job->grid->width + k % 3 - 1) * job->reach;
        from[k] = job->in + (first + (counting >> k & 1 ? step : 0)) * job->columns;
    }
    job->dense->weigh_nine(from, count, job->columns, NULL, job->out + first * job->columns);
}

/* Cells are taken in runs that have the same neighbours counting. */
static void blur_cells(void *argument, size_t index, size_t worker) {
    (void)worker;
    const blur_job *job = argument;
    size_t width = job->grid->width, reach = job->reach;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(job->grid));
    size_t y = span.begin / width, x = span.begin % width, first = span.begin;
    unsigned before = 0;
    for (size_t cell = span.begin; cell < span.end; cell++) {
        unsigned counting = column_counts(job, y, x - reach) | column_counts(job, y, x) << 1 |
                            column_counts(job, y, x + reach) << 2;
        if (counting != before) {
            blur_run(job, first, cell - first, before);
            first = cell, before = counting;
        }
        if (++x == width)
            x = 0, y++;
    }
    blur_run(job, first, span.end - first, before);
}

bool txs_blur_cells(txs_call *call, const txs_cells *grid, const float *in, size_t columns,
                    size_t reach, float *out) {
    blur_job job = {TXS_KERNELS(call, dense), grid, in, columns, reach, out};
    return txs_parallel(call, "smoothing", txs_cell_tasks(grid), blur_cells, &job);
}

/* Light multiplies every difference, so all are scaled to give the slopes of octave 0 a fixed mean.
 * Tones and signs go, and side values become shares of the main one. */
static void discount_light(const txs_view *view, const float *features, float *out) {
    float slopes = 0.01f;
    for (size_t k = 0; k < 4; k++)
        slopes += 0.25f * txs_size_of_log(features[TXS_AT_ENERGIES + k]);
    size_t count = txs_side_at(view->channels);
    for (size_t k = TXS_AT_DETAILS; k < count; k++)
        out[k] = txs_log_size(txs_size_of_log(features[k]) * 0.8f / slopes);
    /* A mean of logs keeps a trace of the light, which at the finest octave is steady enough to
     * make a class. There the nearest plain means stand in. */
    static const uint8_t stand_ins[TXS_DETAILS - 1] = {0, 1, 2, 3, 4, 5, 6, 7, 4, 5, 6, 7};
    for (size_t k = 0; k < TXS_DETAILS - 1; k++)
        out[TXS_AT_DETAILS + k] = out[TXS_AT_ENERGIES + stand_ins[k]] - 0.5f;
    out[TXS_AT_EXTREMES] = out[TXS_AT_EXTREMES + 1] = 0.0f;
    for (size_t k = TXS_AT_DETAILS + TXS_DETAILS - 1; k < TXS_AT_COARSE; k += TXS_DETAILS)
        out[k] = 0.0f;
    float light = txs_light(view, features[TXS_AT_TONES]);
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
