/* Local contrast normalisation. With means <.> over a box of one node, filtered by [1 2 1] / 4 both
 * ways, the surround holds <v> of each channel and, of the luminance,
 *
 *     contrast = √(<v²> - <v>² + FLAT_VARIANCE)
 *
 * Reference: Jarrett, Kavukcuoglu, Ranzato and LeCun, ICCV 2009.
 * Cost: one pass over the finer level.
 */
#include "features/surround.h"

#include "runtime/elementary.h"

/* In squared standard deviations of the luminance: keeps flat places from magnifying their noise.
 */
#define FLAT_VARIANCE 0.02f

typedef struct box_job {
    const txs_planes *fine;
    size_t channels;
    txs_surround boxes; /* with the mean square in the place of the log contrast */
} box_job;

/* Integer sums are exact, so their order is free. */
static void average_boxes(void *argument, size_t row, size_t worker) {
    (void)worker;
    const box_job *job = argument;
    const txs_surround *boxes = &job->boxes;
    size_t side = (size_t)1 << (boxes->level - job->fine->level),
           nodes = boxes->height * boxes->width;
    txs_span ys = txs_task_span(row, side, job->fine->height);
    for (size_t column = 0; column < boxes->width; column++) {
        txs_span xs = txs_task_span(column, side, job->fine->width);
        float *out = boxes->values + row * boxes->width + column;
        float scale = TXS_QUANTUM / (float)((ys.end - ys.begin) * (xs.end - xs.begin));
        for (size_t channel = 0; channel < job->channels; channel++) {
            int64_t sum = 0, squares = 0;
            for (size_t y = ys.begin; y < ys.end; y++) {
                const int16_t *in = txs_plane_row(job->fine, channel, y);
                for (size_t x = xs.begin; x < xs.end; x++)
                    sum += in[x];
                for (size_t x = xs.begin; !channel && x < xs.end; x++)
                    squares += in[x] * in[x];
            }
            out[(TXS_SURROUND_MEANS + channel) * nodes] = (float)sum * scale;
            if (!channel)
                out[TXS_LOG_CONTRAST * nodes] = (float)squares * scale * TXS_QUANTUM;
        }
    }
}

static void smooth(const float *in, size_t height, size_t width, float *out) {
    for (size_t y = 0; y < height; y++) {
        const float *above = in + (y - (y > 0)) * width, *row = in + y * width;
        const float *below = in + (y + (y + 1 < height)) * width;
        for (size_t x = 0; x < width; x++) {
            size_t xs[3] = {x - (x > 0), x, x + (x + 1 < width)};
            float sums[3];
            for (size_t k = 0; k < 3; k++)
                sums[k] = (above[xs[k]] + below[xs[k]]) + 2.0f * row[xs[k]];
            out[y * width + x] = ((sums[0] + sums[2]) + 2.0f * sums[1]) * 0.0625f;
        }
    }
}

bool txs_measure_surround(txs_call *call, const txs_planes *fine, size_t channels, size_t level,
                          txs_surround *surround) {
    size_t height = TEXSEG_LEVEL_SIDE(fine->height, level - fine->level);
    size_t width = TEXSEG_LEVEL_SIDE(fine->width, level - fine->level);
    size_t nodes = height * width, planes = TXS_SURROUND_MEANS + channels;
    *surround = (txs_surround){level, height, width, TXS_NEW(call, float, planes *nodes)};
    box_job job = {fine, channels, {level, height, width, TXS_NEW(call, float, planes *nodes)}};
    if (!txs_parallel(call, "surround", height, average_boxes, &job))
        return false;
    float *values = surround->values;
    for (size_t plane = TXS_LOG_CONTRAST; plane < planes; plane++)
        smooth(job.boxes.values + plane * nodes, height, width, values + plane * nodes);
    for (size_t i = 0; i < nodes; i++) {
        float mean = values[TXS_SURROUND_MEANS * nodes + i];
        float variance = values[TXS_LOG_CONTRAST * nodes + i] - mean * mean;
        float contrast = sqrtf(fmaxf(variance, 0.0f) + FLAT_VARIANCE);
        values[TXS_INVERSE_CONTRAST * nodes + i] = 1.0f / contrast;
        values[TXS_LOG_CONTRAST * nodes + i] = txs_fast_log(contrast);
    }
    txs_free(call, job.boxes.values);
    return true;
}

static void interpolate_row(const txs_patch *patch, size_t shift, const float *in, size_t width,
                            float *out) {
    for (size_t x = 0; x < patch->stride; x++) {
        txs_bracket at =
            txs_bracket_of((ptrdiff_t)(patch->xs.begin + x) - TXS_PATCH_HALO, shift, width);
        out[x] = in[at.before] + at.share * (in[at.after] - in[at.before]);
    }
}

void txs_load_surround(const txs_patch *patch, size_t level, const txs_surround *surround,
                       size_t plane, float *buffer) {
    /* The two rows of nodes about a row of the patch, by their parity. */
    float rows[2][TXS_PATCH_WIDTH + 2 * TXS_PATCH_HALO];
    size_t held[2] = {SIZE_MAX, SIZE_MAX};
    for (ptrdiff_t y = -1; patch->rows && y <= (ptrdiff_t)patch->rows; y++) {
        size_t shift = surround->level - level;
        txs_bracket at = txs_bracket_of((ptrdiff_t)patch->ys.begin + y, shift, surround->height);
        for (size_t row = at.before; row <= at.after; row++)
            if (held[row % 2] != row)
                interpolate_row(patch, shift,
                                surround->values +
                                    (plane * surround->height + (held[row % 2] = row)) *
                                        surround->width,
                                surround->width, rows[row % 2]);
        patch->kernels->blend((txs_blend){rows[at.before % 2], rows[at.after % 2], at.share},
                              (txs_block_shape){1, patch->stride, 0, 0},
                              buffer + y * (ptrdiff_t)patch->stride - TXS_PATCH_HALO);
    }
}
