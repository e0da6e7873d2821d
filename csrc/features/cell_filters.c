/* Filters over a grid of cells, which leave out the cells that do not count: halving by weighted
 * means of 2 x 2 cells, and a dilated 3 x 3 box.
 *
 * Cost: 1 and 9 products for each feature of each cell.
 */
#include "features/cells.h"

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
    return txs_parallel(call, "halving", coarse->height, halve_row, &job);
}

typedef struct blur_job {
    txs_dense dense;
    const txs_cells *grid;
    const float *in;
    size_t columns, dilation;
    float *out;
} blur_job;

/* Which of the three cells of a column count, in bits 0, 3 and 6. */
static unsigned column_validity(const blur_job *job, size_t y, size_t x) {
    const txs_cells *grid = job->grid;
    unsigned bits = 0;
    for (size_t k = 0, i = y - job->dilation; x < grid->width && k < 3; k++, i += job->dilation)
        bits |= (unsigned)(i < grid->height && grid->weights[i * grid->width + x] > 0.0f) << 3 * k;
    return bits;
}

static void blur_run(const blur_job *job, size_t first, size_t count, unsigned valid) {
    const float *from[9];
    for (size_t k = 0; k < 9; k++) {
        size_t step = ((k / 3 - 1) * job->grid->width + k % 3 - 1) * job->dilation;
        from[k] = job->in + (first + (valid >> k & 1 ? step : 0)) * job->columns;
    }
    job->dense->depthwise_3x3(from, count, job->columns, NULL, job->out + first * job->columns);
}

/* Cells are taken in runs in which the same neighbours are valid. */
static void blur_cells(void *argument, size_t index, size_t worker) {
    (void)worker;
    const blur_job *job = argument;
    size_t width = job->grid->width, dilation = job->dilation;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(job->grid));
    size_t y = span.begin / width, x = span.begin % width, first = span.begin;
    unsigned before = 0;
    for (size_t cell = span.begin; cell < span.end; cell++) {
        unsigned valid = column_validity(job, y, x - dilation) | column_validity(job, y, x) << 1 |
                         column_validity(job, y, x + dilation) << 2;
        if (valid != before) {
            blur_run(job, first, cell - first, before);
            first = cell, before = valid;
        }
        if (++x == width)
            x = 0, y++;
    }
    blur_run(job, first, span.end - first, before);
}

bool txs_blur_cells(txs_call *call, const txs_cells *grid, const float *in, size_t columns,
                    size_t dilation, float *out) {
    blur_job job = {TXS_KERNELS(call, dense), grid, in, columns, dilation, out};
    return txs_parallel(call, "smoothing", txs_cell_tasks(grid), blur_cells, &job);
}
