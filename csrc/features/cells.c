/* Texture features of cells. Each is a mean over the cell. With L(x) = txs_log_magnitude(x), and
 * the differences of kernels/derivatives.h, the luminance v gives:
 *
 *     intensities   v, and |v - t| at four thresholds t, which sketch the histogram of v
 *     derivatives   L(first and second differences), and the sign of the Laplacian; octaves 0 to 2
 *     coarse        L(first differences) at octave 3
 *     envelopes     L(the mean envelope) of six prolate quadrature filters; octaves 0 to 2
 *     magnitudes    |first and second differences| at octave 0
 *     extremes      the minimum and the maximum of each column of pixels
 *
 * Each chroma channel gives its value, L(gradient), L(Laplacian), and the regression of its
 * gradient on that of the luminance.
 *
 * A distribution of responses is thus kept as a few means instead of as bins. Means hold for a
 * single pixel too, so a class that is measured on cells can later label the pixels at its border.
 *
 * References: Spann's thesis (1985), section 5.2, for the envelopes; Liu, Wang and Srivastava
 * (2001), section 2, for texture as distributions of filter responses.
 * Cost: about 400 operations a pixel for the luminance, and 60 for each further channel.
 */
#include "features/cells.h"

#include "features/tile_buffer.h"
#include "image/prolate.h"
#include "image/separable.h"
#include "runtime/elementary.h"

enum {
    HALO = 16, /* working pixels about a block that the coarsest filters read */
    BLOCK_CELLS = TXS_BLOCK_SIDE / TXS_CELL
};

/* Added to the mean squared gradient that a regression divides by, so that flat cells give 0. */
#define REGRESSION_FLOOR (4.0f * TXS_NOISE_FLOOR * TXS_NOISE_FLOOR)
#define PROLATE_HALF_BAND (1.0 / 8.0) /* cycles a pixel, as in the thesis's first octave */

typedef struct extract_job {
    const txs_source *source;
    const txs_preprocessing *preprocessing;
    txs_tile_buffer tile; /* without memory */
    txs_quadrature quadrature;
    txs_scratch tiles;
    txs_cells *cells;
} extract_job;

/* One row of cells of a block. */
typedef struct cell_row {
    const extract_job *job;
    const txs_tile_buffer *tile;
    size_t top, count; /* its first row in the tile, and its cells */
    float *out;
    txs_sums *sums; /* zeros between uses */
} cell_row;

static const float *pixel_row(const cell_row *s, size_t channel, size_t octave, size_t y) {
    return txs_tile_at(s->tile, channel, octave, (s->top >> octave) + y, HALO >> octave);
}

/* The samples along the row, in whole vectors, since a scalar tail costs more than the spare
 * ones. */
static size_t samples(const cell_row *s, size_t side) {
    return txs_round_up(s->count * side, TXS_VECTOR);
}

/* Writes the means of the sums of cells that are `side` samples wide. */
static void pool(const cell_row *s, size_t kinds, size_t side, size_t at) {
    s->tile->kernels->pool(s->sums, kinds, side, s->count, 1.0f / (float)(side * side), s->out + at,
                           s->job->cells->columns);
}

typedef void (*row_kernel)(const float *, size_t, size_t, txs_sums *);

/* Keeps the first `kinds` of the kernel's `all` statistics. */
static void extract(const cell_row *s, row_kernel kernel, size_t all, size_t kinds, size_t channel,
                    size_t octave, size_t at) {
    size_t side = TXS_CELL >> octave;
    for (size_t y = 0; y < side; y++)
        kernel(pixel_row(s, channel, octave, y), txs_tile_stride(octave), samples(s, side),
               s->sums);
    pool(s, kinds, side, at);
    for (size_t k = kinds; k < all; k++)
        memset(s->sums[k], 0, samples(s, side) * sizeof(float));
}

/* The bands are a quarter of the spectrum wide, so every second row and column is enough. */
static void extract_envelopes(const cell_row *s, size_t octave) {
    size_t side = TXS_CELL / 2 >> octave;
    for (size_t y = 0; y < side; y++)
        s->tile->kernels->envelopes(&s->job->quadrature, pixel_row(s, 0, octave, 2 * y),
                                    txs_tile_stride(octave), samples(s, side), s->sums);
    pool(s, TXS_ENVELOPES, side, TXS_AT_ENVELOPES + TXS_ENVELOPES * octave);
}

static void extract_extremes(const cell_row *s) {
    txs_sums extremes[2];
    for (size_t k = 0; k < 2; k++)
        memcpy(extremes[k], pixel_row(s, 0, 0, 0), s->count * TXS_CELL * sizeof(float));
    for (size_t y = 1; y < TXS_CELL; y++)
        s->tile->kernels->extremes(pixel_row(s, 0, 0, y), s->count * TXS_CELL, extremes);
    /* `pool` averages sums over TXS_CELL rows, and a column has only one extreme. */
    for (size_t x = 0; x < s->count * TXS_CELL; x++)
        for (size_t k = 0; k < 2; k++)
            s->sums[k][x] = extremes[k][x] * TXS_CELL;
    pool(s, 2, TXS_CELL, TXS_AT_EXTREMES);
}

static void extract_luminance(const cell_row *s) {
    const txs_texture_features_kernels *kernels = s->tile->kernels;
    for (size_t y = 0; y < TXS_CELL; y++)
        kernels->intensities(pixel_row(s, 0, 0, y), s->count * TXS_CELL, s->sums);
    pool(s, TXS_INTENSITIES, TXS_CELL, TXS_AT_INTENSITIES);
    for (size_t octave = 0; octave < TXS_FULL_OCTAVES; octave++) {
        extract(s, kernels->derivatives, TXS_DERIVATIVES, TXS_DERIVATIVES, 0, octave,
                TXS_AT_DERIVATIVES + octave * TXS_DERIVATIVES);
        extract_envelopes(s, octave);
    }
    extract(s, kernels->derivatives, TXS_DERIVATIVES, TXS_DIRECTIONS, 0, TXS_FULL_OCTAVES,
            TXS_AT_COARSE);
    extract(s, kernels->magnitudes, TXS_MAGNITUDES, TXS_MAGNITUDES, 0, 0, TXS_AT_MAGNITUDES);
    extract_extremes(s);
    for (size_t cell = 0; cell < s->count; cell++) {
        float *features = s->out + cell * s->job->cells->columns;
        for (size_t k = TXS_AT_ENVELOPES; k < TXS_AT_EXTREMES; k++)
            features[k] = txs_log_magnitude(features[k]);
    }
}

/* The least-squares slope of the chroma's gradient on the luminance's, squashed into ±1. For
 * colour, this is the hue of the texture's contrast. */
static void extract_regression(const cell_row *s, size_t channel, size_t octave) {
    size_t side = TXS_CELL >> octave,
           at = txs_chroma_at(channel) + TXS_CHROMA_AT_REGRESSIONS + octave;
    float means[BLOCK_CELLS][2];
    for (size_t y = 0; y < side; y++)
        s->tile->kernels->gradient_products(pixel_row(s, 0, octave, y),
                                            pixel_row(s, channel, octave, y),
                                            txs_tile_stride(octave), samples(s, side), s->sums);
    s->tile->kernels->pool(s->sums, 2, side, s->count, 1.0f / (float)(side * side), means[0], 2);
    for (size_t cell = 0; cell < s->count; cell++) {
        float slope = means[cell][0] / (means[cell][1] + REGRESSION_FLOOR);
        s->out[cell * s->job->cells->columns + at] = slope / (1.0f + fabsf(slope));
    }
}

static void extract_chroma(const cell_row *s, size_t channel) {
    size_t at = txs_chroma_at(channel);
    for (size_t y = 0; y < TXS_CELL; y++)
        s->tile->dense->add_scaled(pixel_row(s, channel, 0, y), 1.0f, s->count * TXS_CELL,
                                   s->sums[0]);
    pool(s, 1, TXS_CELL, at + TXS_CHROMA_AT_VALUE);
    for (size_t octave = 0; octave < TXS_OCTAVES; octave++)
        extract(s, s->tile->kernels->chroma_derivatives, TXS_CHROMA_DERIVATIVES,
                octave < TXS_FULL_OCTAVES ? TXS_CHROMA_DERIVATIVES : 1, channel, octave,
                at + TXS_CHROMA_AT_DERIVATIVES + octave * TXS_CHROMA_DERIVATIVES);
    for (size_t octave = 0; octave < 2; octave++)
        extract_regression(s, channel, octave);
}

static float valid_share(const txs_source *source, const txs_preprocessing *preprocessing,
                         size_t row, size_t column) {
    size_t side = txs_cell_side(preprocessing);
    txs_span ys = txs_task_span(row, side, source->height);
    txs_span xs = txs_task_span(column, side, source->width);
    size_t count = source->valid ? 0 : (ys.end - ys.begin) * (xs.end - xs.begin);
    for (size_t y = ys.begin; source->valid && y < ys.end; y++)
        for (size_t x = xs.begin; x < xs.end; x++)
            count += source->valid[y * source->width + x];
    return (float)count / (float)(side * side);
}

static void extract_block(void *argument, size_t index, size_t worker) {
    const extract_job *job = argument;
    const txs_cells *cells = job->cells;
    size_t across = txs_ceil_div(cells->width, BLOCK_CELLS);
    txs_span ys = txs_task_span(index / across, BLOCK_CELLS, cells->height);
    txs_span xs = txs_task_span(index % across, BLOCK_CELLS, cells->width);
    size_t count = xs.end - xs.begin;
    bool any = false;
    for (size_t y = ys.begin; y < ys.end; y++)
        for (size_t x = xs.begin; x < xs.end; x++)
            any |= (cells->weights[y * cells->width + x] =
                        valid_share(job->source, job->preprocessing, y, x)) > 0.0f;

    txs_tile_buffer tile = job->tile;
    tile.memory = txs_scratch_of(job->tiles, worker);
    if (any)
        txs_load_tile(
            &tile, job->source, job->preprocessing, (ptrdiff_t)(ys.begin * TXS_CELL) - HALO,
            (ptrdiff_t)(xs.begin * TXS_CELL) - HALO,
            txs_all_cells(ys.end - ys.begin + 2 * HALO / TXS_CELL, count + 2 * HALO / TXS_CELL),
            TXS_OCTAVES);
    _Alignas(64) txs_sums sums[TXS_DERIVATIVES] = {{0}};
    for (size_t y = ys.begin; y < ys.end; y++) {
        size_t first = y * cells->width + xs.begin;
        cell_row s = {job,
                      &tile,
                      HALO + (y - ys.begin) * TXS_CELL,
                      count,
                      cells->features + first * cells->columns,
                      sums};
        memset(s.out, 0, count * cells->columns * sizeof(float));
        if (!any)
            continue;
        extract_luminance(&s);
        for (size_t channel = 1; channel < job->preprocessing->channels; channel++)
            extract_chroma(&s, channel);
        for (size_t x = 0; x < count; x++)
            if (cells->weights[first + x] == 0.0f)
                memset(s.out + x * cells->columns, 0, cells->columns * sizeof(float));
    }
}

void txs_take_pointwise(const float *features, size_t channels, float *out) {
    memset(out, 0, txs_pointwise_columns(channels) * sizeof *out);
    memcpy(out, features, TXS_POINTWISE_LUMINANCE * sizeof *out);
    for (size_t channel = 1; channel < channels; channel++)
        memcpy(out + TXS_POINTWISE_LUMINANCE + (channel - 1) * TXS_POINTWISE_CHROMA,
               features + txs_chroma_at(channel), TXS_POINTWISE_CHROMA * sizeof *out);
}

txs_cells txs_new_cells(txs_call *call, size_t height, size_t width, size_t columns) {
    size_t count = txs_product(height, width);
    float *features = TXS_NEW(call, float, txs_product(count, columns));
    return (txs_cells){height, width, columns, features, TXS_NEW(call, float, count)};
}

static txs_quadrature design_quadrature(void) {
    txs_quadrature bank;
    double envelope[TXS_ENVELOPE_TAPS], taps[2][TXS_ENVELOPE_TAPS];
    txs_prolate(PROLATE_HALF_BAND, TXS_ENVELOPE_TAPS, envelope);
    for (size_t band = 0; band < 2; band++) {
        txs_modulate(envelope, TXS_ENVELOPE_TAPS, (double)(2 * band + 1) * TXS_PI / 4.0, taps[0],
                     taps[1]);
        for (size_t odd = 0; odd < 2; odd++)
            for (size_t k = 0; k < TXS_ENVELOPE_TAPS / 2; k++)
                bank.taps[band][odd][k] = (float)taps[odd][k];
    }
    return bank;
}

bool txs_extract_cells(txs_call *call, const txs_source *source,
                       const txs_preprocessing *preprocessing, txs_cells *cells) {
    size_t height = txs_cells_along(preprocessing, source->height),
           width = txs_cells_along(preprocessing, source->width);
    if (!TXS_REQUIRE(call, txs_product(height, width) <= INT32_MAX,
                     "image is too large to segment whole: %zu x %zu", source->height,
                     source->width))
        return false;
    *cells = txs_new_cells(call, height, width, txs_feature_count(preprocessing->channels));
    size_t mark = txs_mark(call);
    extract_job job = {.source = source,
                       .preprocessing = preprocessing,
                       .tile = txs_new_tile_buffer(call),
                       .quadrature = design_quadrature(),
                       .tiles =
                           txs_new_scratch(call, txs_tile_floats(preprocessing), sizeof(float)),
                       .cells = cells};
    txs_parallel(call, "features",
                 txs_ceil_div(cells->height, BLOCK_CELLS) * txs_ceil_div(cells->width, BLOCK_CELLS),
                 extract_block, &job);
    txs_release(call, mark);
    return txs_ok(call);
}
