/* The prolate spheroidal quadrature bank (Spann 1985, sections 5.2.3 and 5.2.4).
 *
 * Each filter is the outer product of two shifted copies of one prolate filter. Five real passes
 * down the columns and thirteen along the rows give an octave's seven features. The energy of
 * octave k is band-limited enough to be sampled every 2^k pixels, so only those outputs need be
 * computed: each row is deinterleaved into 2^k phases, and every tap then reads a contiguous run.
 *
 * Cost at that spacing: under 50 products a pixel and octave.
 */
#include "image/prolate_bank.h"

#include <math.h>

#include "image/prolate.h"
#include "image/separable.h"
#include "runtime/elementary.h"

enum { LOW, EVEN_1, ODD_1, EVEN_3, ODD_3, PARTS, MAX_TAPS = 8 << TEXSEG_MAX_OCTAVES };

typedef struct octave_job {
    const txs_filter_kernels *kernels;
    const txs_source *source;
    txs_taps taps[PARTS];
    size_t step, height, width; /* the outputs' spacing and number */
    size_t tile_height, tile_width, tiles_down, tiles_across;
    float *const *planes;
    size_t band_step;
    txs_scratch scratch;
} octave_job;

static void design(size_t octave, size_t count, double *taps) {
    txs_prolate(0.25 / (double)((size_t)1 << octave), count, taps);
    for (size_t part = EVEN_1; part < PARTS; part += 2) {
        double *pair = taps + part * count, energy = 0.0;
        /* Each filter has a factor tuned to 3, so only that one need ignore a constant. */
        (part == EVEN_3 ? txs_modulate : txs_tune)(
            taps, count, (double)part * TXS_PI / (double)((size_t)2 << octave), pair, pair + count);
        for (size_t k = 0; k < 2 * count; k++)
            energy += pair[k] * pair[k];
        for (size_t k = 0; k < 2 * count; k++)
            pair[k] /= sqrt(energy);
    }
}

/* The length of one phase of a row that gives `outputs`, in whole vectors. */
static size_t phase_length(const octave_job *job, size_t outputs) {
    return txs_round_up(outputs + (job->taps[LOW].count - 1) / job->step, 8);
}

/* Reads a row so that out[phase * length + i] is its pixel x + i * step + phase. */
static void read_phases(const octave_job *job, size_t band, ptrdiff_t y, ptrdiff_t x, size_t length,
                        float *spare, float *out) {
    size_t total = length * job->step;
    float *from = out, *to = spare, *held;
    for (size_t phases = 1; phases < job->step; phases *= 2)
        held = from, from = to, to = held; /* so that the last pass lands in `out` */
    txs_read_row(job->source, band, y, x, total, from);
    for (size_t phases = 1; phases < job->step; phases *= 2) {
        job->kernels->deinterleave(from, total / 2, to, to + total / 2);
        held = from, from = to, to = held;
    }
}

static void filter_across(const octave_job *job, size_t part, const float *const *shifted,
                          size_t count, float *out) {
    txs_filter_rows(job->kernels, &job->taps[part], shifted, count, out);
}

static void filter_tile(void *argument, size_t index, size_t worker) {
    const octave_job *job = argument;
    size_t tiles = job->tiles_down * job->tiles_across, band = index / tiles;
    txs_span rows = txs_task_span(index % tiles / job->tiles_across, job->tile_height, job->height);
    txs_span columns = txs_task_span(index % job->tiles_across, job->tile_width, job->width);
    size_t count = columns.end - columns.begin, step = job->step, n_taps = job->taps[LOW].count;
    size_t length = phase_length(job, count), stride = length * step;
    ptrdiff_t margin = (ptrdiff_t)(n_taps - step) / 2;

    float *down = txs_scratch_of(job->scratch, worker), *products = down + PARTS * stride;
    float *ring = products + 4 * stride; /* the last n_taps rows */
    const float *shifted[PARTS][MAX_TAPS], *window[MAX_TAPS];
    for (size_t part = 0; part < PARTS; part++)
        for (size_t k = 0; k < n_taps; k++)
            shifted[part][k] = down + part * stride + k % step * length + k / step;

    for (size_t y = rows.begin, next = y * step; y < rows.end; y++) {
        for (; next < y * step + n_taps; next++)
            read_phases(job, band, (ptrdiff_t)next - margin,
                        (ptrdiff_t)(columns.begin * step) - margin, length, products,
                        ring + next % n_taps * stride);
        for (size_t k = 0, slot = y * step % n_taps; k < n_taps; k++, slot++)
            window[k] = ring + (slot < n_taps ? slot : slot - n_taps) * stride;
        for (size_t part = 0; part < PARTS; part++)
            txs_filter_rows(job->kernels, &job->taps[part], window, stride, down + part * stride);

        static const size_t tunings[3][2] = {{EVEN_3, EVEN_1}, {EVEN_3, EVEN_3}, {EVEN_1, EVEN_3}};
        float *const *planes = job->planes + band * job->band_step;
        size_t at = y * job->width + columns.begin;
        for (size_t pair = 0; pair < 3; pair++) {
            /* The first and last tunings are each other's transposes. */
            float *const *pair_planes = planes + 2 * (job->source->transposed ? 2 - pair : pair);
            for (size_t i = 0; i < 4; i++)
                filter_across(job, tunings[pair][0] + i % 2, shifted[tunings[pair][1] + i / 2],
                              count, products + i * stride);
            job->kernels->envelopes(products, products + stride, products + 2 * stride,
                                    products + 3 * stride, count, pair_planes[0] + at,
                                    pair_planes[1] + at);
        }
        filter_across(job, LOW, shifted[LOW], count, planes[6] + at);
    }
}

bool txs_filter_octave(txs_call *call, const txs_source *source, size_t octave, size_t level,
                       float *const *planes, size_t band_step, double *low_pass_gain) {
    /* Above level 0, node centres lie between pixels, so the filters have an even length. */
    size_t mark = txs_mark(call), n_taps = TEXSEG_PROLATE_TAP_COUNT(octave) + (level > 0);
    octave_job job = {.kernels = TXS_KERNELS(call, filter),
                      .source = source,
                      .step = (size_t)1 << level,
                      .height = TEXSEG_LEVEL_SIDE(source->height, level),
                      .width = TEXSEG_LEVEL_SIDE(source->width, level),
                      .tile_height = txs_max(128 >> level, 32),
                      .tile_width = txs_max(256 >> level, 64),
                      .planes = planes,
                      .band_step = band_step};
    job.tiles_down = txs_ceil_div(job.height, job.tile_height);
    job.tiles_across = txs_ceil_div(job.width, job.tile_width);

    double taps[PARTS * MAX_TAPS], sum = 0.0;
    design(octave, n_taps, taps);
    for (size_t part = 0; part < PARTS; part++)
        job.taps[part] = txs_make_taps(call, taps + part * n_taps, n_taps, 1.0,
                                       part == ODD_1 || part == ODD_3 ? TXS_ODD : TXS_EVEN);
    for (size_t k = 0; k < n_taps; k++)
        sum += taps[k];
    *low_pass_gain = sum * sum;

    size_t stride = phase_length(&job, txs_min(job.tile_width, job.width)) * job.step;
    job.scratch = txs_new_scratch(call, (PARTS + 4 + n_taps) * stride, sizeof(float));
    txs_parallel(call, "filter bank", source->bands * job.tiles_down * job.tiles_across,
                 filter_tile, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_check_octaves(txs_call *call, size_t octaves) {
    return TXS_REQUIRE(call, octaves >= 1 && octaves <= TEXSEG_MAX_OCTAVES,
                       "octaves is %zu; it must be 1 to %d", octaves, TEXSEG_MAX_OCTAVES);
}

texseg_status texseg_prolate_taps(texseg_context *context, size_t octave, double *taps) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_octaves(&call, octave) &&
        TXS_REQUIRE(&call, taps, "taps is NULL"))
        design(octave, TEXSEG_PROLATE_TAP_COUNT(octave), taps);
    return txs_end(&call);
}

static void dense_features(txs_call *call, const txs_source *source, size_t octaves,
                           float *features) {
    size_t per_band = octaves * TEXSEG_FEATURES_PER_OCTAVE, pixels = source->height * source->width;
    float **planes = TXS_NEW(call, float *, source->bands *per_band);
    for (size_t i = 0; planes && i < source->bands * per_band; i++)
        planes[i] = features + i * pixels;
    for (size_t first = 0; first < per_band; first += TEXSEG_FEATURES_PER_OCTAVE) {
        double low_pass_gain;
        if (!txs_ok(call) ||
            !txs_filter_octave(call, source, first / TEXSEG_FEATURES_PER_OCTAVE + 1, 0,
                               planes + first, per_band, &low_pass_gain))
            return;
        for (size_t band = 0; band < source->bands; band++)
            for (size_t i = 0; i < TEXSEG_FEATURES_PER_OCTAVE; i++) {
                float *plane = planes[band * per_band + first + i];
                double unit = 1.0 / source->scales[band].gain;
                double zero = i == 6 ? low_pass_gain * txs_original_value(source, band, 0.0) : 0.0;
                for (size_t at = 0; at < pixels; at++)
                    plane[at] = (float)(plane[at] * unit + zero);
            }
    }
}

texseg_status texseg_prolate_features(texseg_context *context, const texseg_image *image,
                                      size_t octaves, float *features) {
    txs_call call;
    txs_source source;
    if (txs_begin(&call, context) && txs_check_octaves(&call, octaves) &&
        TXS_REQUIRE(&call, features, "features is NULL") && txs_open_source(&call, image, &source))
        dense_features(&call, &source, octaves, features);
    return txs_end(&call);
}
