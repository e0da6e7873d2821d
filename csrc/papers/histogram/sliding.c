/* Sliding histograms, by the scheme of Perreault and Hébert's constant-time median filter (2007).
 *
 * Each column keeps the histogram of the window's rows. Moving down changes two counts a column,
 * and moving across adds one column's histogram and takes one away, all bins in one vector. Only
 * one row of column histograms is held.
 *
 * Cost: a few vector steps a pixel, filter and 16 bins, whatever the window.
 */
#include <string.h>

#include "papers/histogram/features.h"

enum {
    TILE_PIXELS = TXS_MAX_WINDOWS, /* along a task */
    CODES = 256                    /* values of a byte */
};

typedef struct slide_job {
    const txs_histogram_kernels *kernels;
    const texseg_codes *codes;
    const txs_sliding *sliding;
    size_t tile_rows, tile_columns, tiles_across,
        span; /* a tile's windows, and its pixels across */
    txs_scratch scratch;
} slide_job;

typedef struct tile {
    txs_span rows, windows;
    txs_span inside; /* the image's columns under it */
    size_t skipped;  /* its columns left of the image */
    txs_counts *columns;
    float *scales[4 * TEXSEG_MAX_WINDOW]; /* per row and window: 1 / the pixels that count */
    uint32_t *running;                    /* per column, for counting those */
    uint8_t *nothing;                     /* a row of TEXSEG_NO_BIN */
} tile;

/* The rows that leave and enter as the windows move from output row `row - 1` to `row`. */
static void moves(const slide_job *job, const tile *part, size_t row, txs_span *leaving,
                  txs_span *entering) {
    const txs_sliding *sliding = job->sliding;
    size_t centre = sliding->first + row * sliding->stride, height = job->codes->height;
    *entering = txs_span_around(centre, sliding->window / 2, height);
    *leaving = (txs_span){0, 0};
    if (row > part->rows.begin) {
        txs_span before = txs_span_around(centre - sliding->stride, sliding->window / 2, height);
        *leaving = (txs_span){before.begin, txs_min(before.end, entering->begin)};
        entering->begin = txs_max(before.end, entering->begin);
    }
}

static void count_pixels(const slide_job *job, tile *part, float *fresh) {
    const txs_sliding *sliding = job->sliding;
    size_t count = part->windows.end - part->windows.begin,
           across = part->inside.end - part->inside.begin;
    const uint8_t *codes = job->codes->codes + part->inside.begin, bins = (uint8_t)job->codes->bins;
    uint8_t *heights = (uint8_t *)part->columns, *before = heights + job->span;
    uint8_t *inside = heights + part->skipped;
    memset(heights, 0, job->span);
    for (size_t row = part->rows.begin; row < part->rows.end; row++) {
        txs_span spans[2];
        moves(job, part, row, &spans[0], &spans[1]);
        memcpy(before, heights, job->span);
        for (size_t kind = 0; kind < 2; kind++)
            for (size_t y = spans[kind].begin; y < spans[kind].end; y++) {
                const uint8_t *line = codes + y * job->codes->width, change = kind ? 1 : UINT8_MAX;
                for (size_t x = 0; x < across; x++)
                    inside[x] += (uint8_t)(change & -(line[x] < bins));
            }
        float **slot = &part->scales[row - part->rows.begin], *scales = *slot = fresh;
        if (row > part->rows.begin && memcmp(before, heights, job->span) == 0) {
            *slot = slot[-1];
            continue;
        }
        fresh += count;
        part->running[0] = 0;
        for (size_t x = 0; x < job->span; x++)
            part->running[x + 1] = part->running[x] + heights[x];
        for (size_t i = 0; i < count; i++) {
            const uint32_t *start = part->running + i * sliding->stride;
            scales[i] = start[sliding->window] > *start
                            ? 1.0f / (float)(start[sliding->window] - *start)
                            : 0.0f;
        }
    }
}

static void slide_bins(const slide_job *job, const tile *part, size_t filter, size_t first_bin) {
    const txs_sliding *sliding = job->sliding;
    const texseg_codes *codes = job->codes;
    const uint8_t *plane =
        codes->codes + filter * codes->height * codes->width + part->inside.begin;
    size_t count = part->windows.end - part->windows.begin,
           bins = txs_min(TXS_LANES, codes->bins - first_bin);
    _Alignas(64) txs_counts units[CODES] = {{0}};
    for (size_t lane = 0; lane < bins; lane++)
        units[first_bin + lane][lane] = 1;
    memset(part->columns, 0, job->span * sizeof *part->columns);
    for (size_t row = part->rows.begin; row < part->rows.end; row++) {
        txs_span out, in;
        moves(job, part, row, &out, &in);
        for (; out.begin < out.end || in.begin < in.end; out.begin++, in.begin++)
            job->kernels->move_columns(
                part->columns + part->skipped, part->inside.end - part->inside.begin,
                in.begin < in.end ? plane + in.begin * codes->width : part->nothing,
                out.begin < out.end ? plane + out.begin * codes->width : part->nothing,
                (const txs_counts *)units);
        job->kernels->sum_windows(
            (const txs_counts *)part->columns, sliding->window, sliding->stride, count,
            part->scales[row - part->rows.begin], bins, sliding->window_step,
            sliding->out + filter * sliding->filter_step + first_bin +
                (row * sliding->columns + part->windows.begin) * sliding->window_step);
    }
}

static void slide_tile(void *argument, size_t index, size_t worker) {
    const slide_job *job = argument;
    const txs_sliding *sliding = job->sliding;
    tile part = {.rows = txs_task_span(index / job->tiles_across, job->tile_rows, sliding->rows),
                 .windows =
                     txs_task_span(index % job->tiles_across, job->tile_columns, sliding->columns),
                 .columns = txs_scratch_of(job->scratch, worker)};
    float *scales = (float *)(void *)(part.columns + job->span);
    part.running = (uint32_t *)(void *)(scales + job->tile_rows * job->tile_columns);
    part.nothing = memset(part.running + job->span + 1, TEXSEG_NO_BIN, job->span);
    size_t centre = sliding->first + part.windows.begin * sliding->stride,
           reach = sliding->window / 2;
    part.skipped = reach - txs_min(centre, reach);
    part.inside.begin = txs_min(centre + part.skipped - reach, job->codes->width);
    part.inside.end = txs_min(part.inside.begin + job->span - part.skipped, job->codes->width);

    count_pixels(job, &part, scales);
    size_t count = part.windows.end - part.windows.begin,
           groups = txs_ceil_div(job->codes->bins, TXS_LANES);
    for (size_t filter = 0; filter < job->codes->n_filters; filter++)
        for (size_t group = 0; group < groups; group++)
            slide_bins(job, &part, filter, group * TXS_LANES);
    for (size_t row = part.rows.begin; sliding->pixels && row < part.rows.end; row++)
        for (size_t i = 0; i < count; i++) {
            float scale = part.scales[row - part.rows.begin][i];
            sliding->pixels[row * sliding->columns + part.windows.begin + i] =
                scale ? 1.0f / scale : 0.0f;
        }
}

bool txs_slide(txs_call *call, const texseg_codes *codes, const txs_sliding *sliding) {
    /* A tile is several windows high, so that filling its first window costs little. */
    size_t height = txs_max(TILE_PIXELS / 2, 4 * sliding->window), width = TILE_PIXELS;
    slide_job job = {TXS_KERNELS(call, histogram), codes, sliding,
                     .tile_rows = txs_min(txs_ceil_div(height, sliding->stride), sliding->rows),
                     .tile_columns =
                         txs_min(txs_ceil_div(width, sliding->stride), sliding->columns)};
    job.tiles_across = txs_ceil_div(sliding->columns, job.tile_columns);
    job.span = (job.tile_columns - 1) * sliding->stride + sliding->window;
    job.scratch = txs_new_scratch(
        call, job.span * (sizeof(txs_counts) + 5) + 4 * (job.tile_rows * job.tile_columns + 1), 1);
    txs_parallel(call, "histograms", job.tiles_across * txs_ceil_div(sliding->rows, job.tile_rows),
                 slide_tile, &job);
    txs_free(call, job.scratch.memory);
    return txs_ok(call);
}

bool txs_check_window(txs_call *call, const char *name, size_t window, size_t least) {
    return TXS_REQUIRE(call, window % 2 && window >= least && window <= TEXSEG_MAX_WINDOW,
                       "%s is %zu; it must be odd, from %zu to %d", name, window, least,
                       TEXSEG_MAX_WINDOW);
}

bool txs_check_codes(txs_call *call, const texseg_codes *codes, const void *out) {
    if (!TXS_REQUIRE(call, codes && codes->codes && out, "codes or out is NULL") ||
        !txs_check_shape(call, codes->height, codes->width) ||
        !txs_check_bins(call, codes->n_filters, codes->bins))
        return false;
    txs_limit_workers(call, codes->height * codes->width);
    return true;
}

texseg_status texseg_sliding_histograms(texseg_context *context, const texseg_codes *codes,
                                        size_t window, size_t stride, float *out) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_codes(&call, codes, out) &&
        txs_check_window(&call, "window", window, 1) &&
        TXS_REQUIRE(&call, stride >= 1 && stride <= INT32_MAX, "stride must be 1 to 2^31 - 1")) {
        size_t rows = txs_ceil_div(codes->height, stride),
               columns = txs_ceil_div(codes->width, stride);
        txs_slide(&call, codes,
                  &(txs_sliding){window, stride, 0, rows, columns, rows * columns * codes->bins,
                                 codes->bins, out, NULL});
    }
    return txs_end(&call);
}
