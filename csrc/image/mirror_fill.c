/* Mirror fill of masked pixels. A flat fill would put an edge and then a flat area along the mask's
 * border, and either becomes a class. So a masked pixel copies its mirror image in the nearest
 * valid pixel, and the texture carries on across the border.
 *
 * A pixel beside a valid one, as most of a speckled mask's are, takes that in one vector pass. For
 * the rest, two sweeps pass steps between neighbours (Danielsson, Euclidean distance mapping,
 * 1980). Cost: linear.
 */
#include "image/mirror_fill.h"

#include <stdlib.h>
#include <string.h>

enum { BAND_ROWS = 512 }; /* of a task: many more than the rows that it shares with the next */

typedef struct fill_job {
    const uint8_t *valid;
    ptrdiff_t height, width;
    txs_fill_step *fill_steps;
    txs_scratch steps, settled;
} fill_job;

static inline int squared_length(int dy, int dx) {
    return dy * dy + dx * dx;
}

/* The step by way of the neighbour at (dy, dx), if that is shorter than the best so far. */
static inline txs_fill_step shorter(txs_fill_step best, txs_fill_step neighbour, int dy, int dx) {
    dy += neighbour.dy;
    dx += neighbour.dx;
    bool wins = (abs(dy) <= TXS_FILL_REACH) & (abs(dx) <= TXS_FILL_REACH) &
                (squared_length(dy, dx) < squared_length(best.dy, best.dx));
    return (txs_fill_step){wins ? (int8_t)dy : best.dy, wins ? (int8_t)dx : best.dx};
}

/* Starts a row's steps, and marks those that are final: a valid pixel's, or one to a valid pixel
 * above or beside. At the top, pass `row` for `above`. */
static void start_row(const uint8_t *above, const uint8_t *row, ptrdiff_t width,
                      txs_fill_step *restrict steps, uint8_t *restrict settled) {
    for (ptrdiff_t x = 1; x < width - 1; x++) {
        uint8_t found = row[x], up = above[x] & ~found;
        uint8_t left = row[x - 1] & ~(found |= up);
        uint8_t right = row[x + 1] & ~(found |= left);
        settled[x] = found |= right;
        steps[x].dy = found ? (int8_t)-up : TXS_NO_FILL;
        steps[x].dx = (int8_t)(right - left);
    }
    for (ptrdiff_t x = 0; x < width; x += width > 1 ? width - 1 : 1)
        steps[x] = (txs_fill_step){(settled[x] = row[x]) ? 0 : TXS_NO_FILL, 0};
}

/* Passes steps into a row from the one `dy` away, then both ways along it. */
static void sweep_row(txs_fill_step *row, const uint8_t *settled, ptrdiff_t width, int dy) {
    const uint8_t *gap = settled;
    while ((gap = memchr(gap, 0, (size_t)(settled + width - gap)))) {
        const uint8_t *after = memchr(gap, 1, (size_t)(settled + width - gap));
        ptrdiff_t begin = gap - settled, end = after ? after - settled : width;
        for (ptrdiff_t x = begin; dy && x < end; x++)
            row[x] = shorter(row[x], row[x + dy * width], dy, 0);
        for (ptrdiff_t x = begin + !begin; x < end; x++)
            row[x] = shorter(row[x], row[x - 1], 0, -1);
        for (ptrdiff_t x = end - 1 - (end == width); x >= begin; x--)
            row[x] = shorter(row[x], row[x + 1], 0, 1);
        gap = settled + end;
    }
}

static txs_fill_step mirrored(const fill_job *job, ptrdiff_t y, ptrdiff_t x, txs_fill_step step) {
    if (step.dy == TXS_NO_FILL)
        return step;
    int dy = 2 * step.dy - (step.dy > 0) + (step.dy < 0);
    int dx = 2 * step.dx - (step.dx > 0) + (step.dx < 0);
    bool usable = y + dy >= 0 && y + dy < job->height && x + dx >= 0 && x + dx < job->width &&
                  job->valid[(y + dy) * job->width + x + dx];
    return usable ? (txs_fill_step){(int8_t)dy, (int8_t)dx} : step;
}

static void fill_band(void *argument, size_t index, size_t worker) {
    const fill_job *job = argument;
    txs_span band = txs_task_span(index, BAND_ROWS, (size_t)job->height);
    ptrdiff_t width = job->width;
    ptrdiff_t top = (ptrdiff_t)(band.begin - txs_min(band.begin, TXS_FILL_REACH));
    ptrdiff_t rows = (ptrdiff_t)txs_min(band.end + TXS_FILL_REACH, (size_t)job->height) - top;
    const uint8_t *valid = job->valid + top * width;
    txs_fill_step *steps = txs_scratch_of(job->steps, worker);
    uint8_t *settled = txs_scratch_of(job->settled, worker);

    for (ptrdiff_t y = 0; y < rows; y++) {
        const uint8_t *row = valid + y * width;
        start_row(y ? row - width : row, row, width, steps + y * width, settled + y * width);
        sweep_row(steps + y * width, settled + y * width, width, y ? -1 : 0);
    }
    for (ptrdiff_t y = rows - 2; y >= 0; y--)
        sweep_row(steps + y * width, settled + y * width, width, 1);
    for (ptrdiff_t y = (ptrdiff_t)band.begin; y < (ptrdiff_t)band.end; y++) {
        txs_fill_step *fill_steps = job->fill_steps + y * width;
        memcpy(fill_steps, steps + (y - top) * width, (size_t)width * sizeof *fill_steps);
        const uint8_t *row = settled + (y - top) * width, *end = row + width;
        for (const uint8_t *gap = row; (gap = memchr(gap, 0, (size_t)(end - gap)));)
            for (; gap < end && !*gap; gap++)
                fill_steps[gap - row] = mirrored(job, y, gap - row, fill_steps[gap - row]);
    }
}

txs_fill_step *txs_find_fill_steps(txs_call *call, const uint8_t *valid, size_t height,
                                   size_t width) {
    size_t rows = txs_min(height, BAND_ROWS + 2 * TXS_FILL_REACH);
    txs_fill_step *fill_steps = TXS_NEW(call, txs_fill_step, height * width);
    fill_job job = {valid,
                    (ptrdiff_t)height,
                    (ptrdiff_t)width,
                    fill_steps,
                    txs_new_scratch(call, rows * width, sizeof(txs_fill_step)),
                    txs_new_scratch(call, rows * width, 1)};
    txs_parallel(call, "filling", txs_ceil_div(height, BAND_ROWS), fill_band, &job);
    txs_free(call, job.steps.memory);
    txs_free(call, job.settled.memory);
    return txs_ok(call) ? fill_steps : NULL;
}
