/* Chooses the depth channels: the sums of responses that tell regions apart where the slices alone
 * do not. A channel that tells nothing new would cost time, and bury the other features in noise.
 *
 * Each cell of a few slices gives its mean responses. What its context in the slice predicts of
 * them, by linear regression, is taken away. With S the covariance of the rest, and N half that of
 * its steps between nearby cells along all three axes, the channels are the leading solutions of
 *
 *     S v = λ N v,    λ > min_slowness
 *
 * With seeds the first is kept whatever its λ, since a class may be too rare to raise that, and a
 * classifier can learn to do without it. The steps along z keep out a slice that is merely brighter
 * than the next, or out of register.
 *
 * Reference: Wiskott and Sejnowski, Slow feature analysis, 2002.
 * Cost: that of the cells and the responses of at most 2 x MAX_PAIRS windows.
 */

#include "features/depth.h"
#include "features/features.h"

enum {
    COLUMNS = TXS_CONTEXT_FEATURES + TXS_DEPTH_RESPONSES, /* of a cell's row */
    SIZE = TXS_DEPTH_RESPONSES,
    MAX_PAIRS = 8,       /* of slices */
    SLICES_PER_PAIR = 8, /* so that a thin volume spends no more on this than on its labels */
    MIN_PAIRS = 3,
    MAX_SIDE = 128, /* cells along a window */
    CELL_LAG = 2    /* between the cells of a step */
};

/* Of each channel. A second costs a fifth more time, and seldom parts what the first cannot. */
static const float min_slowness[TXS_MAX_DEPTH_CHANNELS] = {1.3f, 1.6f};
/* The deviation that a channel's cells get within one texture, in those of the luminance. */
#define CELL_NOISE 0.12f
/* Added to each variance: a share of it, and a floor below which nothing is worth a channel. */
static const txs_loading loading = {0.002f, 1e-4f};

_Static_assert(SIZE % TXS_VECTOR == 0, "matrices have whole vectors");

static void choose_lags(const texseg_volume *volume, size_t depth,
                        txs_preprocessing *preprocessing) {
    int level = preprocessing->working_level > 0 ? preprocessing->working_level : 0;
    for (size_t scale = 0; scale < TXS_DEPTH_SCALES; scale++) {
        double slices = fmin(ldexp(1.0, level + (int)scale) / txs_aspect(volume), TXS_MAX_LAG);
        /* With three lags of depth, every slice has its steps. */
        preprocessing->depth.lags[scale] = txs_min(txs_max((size_t)(slices + 0.5), 1), depth / 3);
    }
}

static txs_span middle_span(size_t size, size_t most) {
    size_t length = txs_min(size, most);
    return (txs_span){(size - length) / 2, (size - length) / 2 + length};
}

static texseg_volume middle_window(const texseg_volume *volume, size_t side) {
    texseg_volume window = *volume;
    texseg_image *slice = &window.slice;
    txs_span ys = middle_span(slice->height, side), xs = middle_span(slice->width, side);
    slice->data = txs_sample_at(slice, ys.begin, xs.begin, 0);
    if (slice->mask)
        slice->mask += (ptrdiff_t)ys.begin * slice->mask_row_stride +
                       (ptrdiff_t)xs.begin * slice->mask_column_stride;
    slice->height = ys.end - ys.begin, slice->width = xs.end - xs.begin;
    return window;
}

/* Writes a cell's mean of one response. False if under half of the cell has it. */
static bool pool_response(const txs_planes *planes, size_t r, size_t side, size_t row,
                          size_t column, float *mean) {
    txs_span ys = txs_task_span(row, side, planes->height),
             xs = txs_task_span(column, side, planes->width);
    int32_t sum = 0, count = 0;
    for (size_t y = ys.begin; y < ys.end; y++) {
        const int16_t *values = txs_plane_row(planes, r, y);
        for (size_t x = xs.begin; x < xs.end; x++) {
            int32_t present = values[x] > (int16_t)(TXS_ABOVE_MISSING / TXS_QUANTUM);
            sum += present * values[x], count += present;
        }
    }
    *mean = count ? TXS_QUANTUM * (float)sum / (float)count : 0.0f;
    return 2 * (size_t)count >= side * side;
}

/* Allocates the rows of a slice's cells. Their weights are 1, or 0 for those that cannot serve. */
static bool describe_cells(txs_call *call, txs_slice_reader *reader, size_t z, txs_cells *rows) {
    const txs_preprocessing *preprocessing = &reader->preprocessing;
    *rows = txs_new_cells(call, txs_cells_along(preprocessing, reader->volume->slice.height),
                          txs_cells_along(preprocessing, reader->volume->slice.width), COLUMNS);
    size_t mark = txs_mark(call), side = txs_cell_side(preprocessing);
    txs_source source;
    txs_features features;
    txs_planes responses;
    if (!txs_open_slice(call, reader, z, &source) ||
        !txs_extract_features(call, &source, preprocessing, false, &features) ||
        !txs_extract_responses(call, reader, z, &responses))
        return false;
    const float *context = features.grids[1].values;
    for (size_t cell = 0; cell < txs_cell_count(rows); cell++) {
        float *row = memcpy(rows->features + cell * COLUMNS, context + cell * TXS_CONTEXT_FEATURES,
                            TXS_CONTEXT_FEATURES * sizeof *row);
        bool serves = true;
        for (size_t r = 0; r < SIZE; r++)
            serves &= pool_response(&responses, r, side, cell / rows->width, cell % rows->width,
                                    row + TXS_CONTEXT_FEATURES + r);
        rows->weights[cell] = serves;
    }
    txs_release(call, mark);
    return true;
}

/* Fills rows[2 * pairs] with slices and, after each, one whose responses share no voxel with it. */
static bool sample_pairs(txs_call *call, const texseg_volume *volumes,
                         const txs_slice_index *slices, size_t count, size_t pairs,
                         txs_preprocessing preprocessing, txs_cells *rows) {
    preprocessing.working_level = preprocessing.working_level > 0 ? preprocessing.working_level : 0;
    size_t gap = txs_depth_reach(&preprocessing.depth) + 1;
    for (size_t i = 0; i < pairs && txs_report(call, "depth", (double)i / (double)pairs); i++) {
        txs_slice_index at = slices[(2 * i + 1) * count / (2 * pairs)];
        texseg_volume window =
            middle_window(&volumes[at.volume], MAX_SIDE * txs_cell_side(&preprocessing));
        size_t above = window.depth - 1 - at.z;
        size_t other = above >= at.z ? at.z + txs_min(gap, above) : at.z - txs_min(gap, at.z);
        txs_slice_reader reader = txs_new_slice_reader(call, &window, &preprocessing);
        if (!txs_ok(call) || !describe_cells(call, &reader, at.z, &rows[2 * i]) ||
            !describe_cells(call, &reader, other, &rows[2 * i + 1]))
            return false;
        for (size_t k = 0; k < reader.n_slots; k++)
            txs_free(call, reader.slots[k].luminance.values);
    }
    return txs_ok(call);
}

typedef struct moments {
    float cells, mean[COLUMNS], signal[COLUMNS * COLUMNS], noise[COLUMNS * COLUMNS];
} moments;

static float add_step(txs_scatter *noise, const txs_cells *a, size_t cell, const txs_cells *b,
                      size_t other) {
    if (b->weights[other] == 0.0f)
        return 0.0f;
    txs_scatter_difference(noise, a->features + cell * COLUMNS, b->features + other * COLUMNS,
                           1.0f);
    return 2.0f;
}

static void measure(txs_dense dense, const txs_cells *rows, size_t count, moments *m) {
    float batches[2][TXS_SCATTER_BATCH * COLUMNS], steps = 0.0f;
    for (const txs_cells *s = rows; s < rows + count; s++)
        for (size_t cell = 0; cell < txs_cell_count(s); cell++) {
            dense->add_scaled(s->features + cell * COLUMNS, s->weights[cell], COLUMNS, m->mean);
            m->cells += s->weights[cell];
        }
    for (size_t k = 0; k < COLUMNS; k++)
        m->mean[k] /= fmaxf(m->cells, 1.0f);
    txs_scatter signal = txs_start_scatter(dense, COLUMNS, batches[0], m->signal),
                noise = txs_start_scatter(dense, COLUMNS, batches[1], m->noise);
    for (size_t i = 0; i < count; i++) {
        const txs_cells *s = &rows[i];
        for (size_t cell = 0; cell < txs_cell_count(s); cell++) {
            if (s->weights[cell] == 0.0f)
                continue;
            txs_scatter_difference(&signal, s->features + cell * COLUMNS, m->mean, 1.0f);
            if (cell % s->width + CELL_LAG < s->width)
                steps += add_step(&noise, s, cell, s, cell + CELL_LAG);
            if (cell / s->width + CELL_LAG < s->height)
                steps += add_step(&noise, s, cell, s, cell + CELL_LAG * s->width);
            steps += add_step(&noise, s, cell, &rows[i ^ 1], cell);
        }
    }
    txs_finish_scatter(&signal, m->cells);
    txs_finish_scatter(&noise, steps);
}

/* Writes the weights of the slowest sums, and returns how many of them are slow enough. */
static size_t find_slow_sums(txs_dense dense, moments *m, size_t least, size_t most,
                             txs_depth_filters *filters) {
    float whiten[COLUMNS * COLUMNS], rest[COLUMNS * SIZE], transposed[SIZE * COLUMNS];
    float noise[SIZE * SIZE], balance[SIZE * SIZE], signal[SIZE * SIZE], work[COLUMNS * SIZE];
    /* The whitening matrix is triangular, so its last columns give what regression leaves. */
    txs_whitening(dense, m->signal, COLUMNS, loading, whiten);
    for (size_t k = 0; k < COLUMNS; k++)
        memcpy(rest + k * SIZE, whiten + k * COLUMNS + TXS_CONTEXT_FEATURES, SIZE * sizeof *rest);
    txs_regularise(m->noise, COLUMNS, loading);
    txs_transpose(rest, COLUMNS, SIZE, transposed);
    txs_multiply(dense, m->noise, rest, COLUMNS, COLUMNS, SIZE, work);
    txs_multiply(dense, transposed, work, SIZE, COLUMNS, SIZE, noise);

    /* With N whitened in turn, the problem is a plain one of eigenvectors. */
    txs_whitening(dense, noise, SIZE, (txs_loading){0.0f, loading.floor}, balance);
    txs_transpose(balance, SIZE, SIZE, transposed);
    txs_multiply(dense, transposed, balance, SIZE, SIZE, SIZE, signal);
    float vectors[SIZE * SIZE], slowness[SIZE];
    txs_leading_eigenvectors(dense, signal, SIZE, SIZE, work, vectors, slowness);
    txs_multiply(dense, vectors, transposed, SIZE, SIZE, SIZE, work);
    size_t count = 0;
    for (; count < most && (count < least || slowness[count] > min_slowness[count]); count++)
        for (size_t r = 0; r < SIZE; r++)
            filters->weights[count][r] =
                CELL_NOISE *
                dense->dot(work + count * SIZE, rest + (TXS_CONTEXT_FEATURES + r) * SIZE, SIZE);
    memcpy(filters->means, m->mean + TXS_CONTEXT_FEATURES, sizeof filters->means);
    return count;
}

/* Each depth channel is a band of its own. It may take the place of a principal component. */
static bool append_channels(txs_call *call, txs_preprocessing *p) {
    size_t added = p->depth.channels, bands = p->bands + added;
    size_t kept = txs_min(p->channels, TXS_MAX_CHANNELS - added);
    txs_scale *scales = TXS_NEW(call, txs_scale, bands);
    float *matrix = TXS_ZEROS(call, float, (kept + added) * bands);
    float *band_scales = TXS_NEW(call, float, 2 * bands);
    if (!txs_ok(call))
        return false;
    memcpy(scales, p->scales, p->bands * sizeof *scales);
    memcpy(band_scales, p->band_scales, 2 * p->bands * sizeof *band_scales);
    for (size_t c = 0; c < kept; c++)
        memcpy(matrix + c * bands, p->channel_matrix + c * p->bands, p->bands * sizeof *matrix);
    for (size_t c = kept, band = p->bands; band < bands; c++, band++) {
        scales[band] = (txs_scale){.gain = TXS_QUANTUM};
        band_scales[2 * band] = p->offsets[c] = p->black[c] = 0.0f;
        band_scales[2 * band + 1] = matrix[c * bands + band] = 1.0f;
    }
    p->bands = bands, p->channels = kept + added;
    p->scales = scales, p->channel_matrix = matrix, p->band_scales = band_scales;
    return true;
}

size_t txs_count_slices(const texseg_volume *volumes, const txs_slice_index *slices, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || slices[i].volume != slices[i - 1].volume)
            total += volumes[slices[i].volume].depth;
    return total;
}

bool txs_choose_depth_channels(txs_call *call, const texseg_volume *volumes,
                               const txs_slice_index *slices, size_t count, bool seeded,
                               txs_preprocessing *preprocessing) {
    size_t deepest = 0, total = txs_count_slices(volumes, slices, count);
    for (size_t i = 0; i < count; i++)
        deepest = txs_max(deepest, volumes[slices[i].volume].depth);
    choose_lags(volumes, deepest, preprocessing);
    txs_depth_filters *filters = &preprocessing->depth;
    size_t most = txs_min(TXS_MAX_DEPTH_CHANNELS, TEXSEG_MAX_BANDS - preprocessing->bands);
    size_t mark = txs_mark(call);
    size_t pairs = txs_min(txs_min(txs_max(total / SLICES_PER_PAIR, MIN_PAIRS), MAX_PAIRS), count);
    txs_cells rows[2 * MAX_PAIRS];
    moments *m = TXS_ZEROS(call, moments, 1);
    if (m && filters->lags[0] &&
        sample_pairs(call, volumes, slices, count, pairs, *preprocessing, rows)) {
        measure(TXS_KERNELS(call, dense), rows, 2 * pairs, m);
        /* With fewer cells, regression explains chance. */
        if (m->cells > 2 * COLUMNS)
            filters->channels = find_slow_sums(TXS_KERNELS(call, dense), m, seeded, most, filters);
    }
    txs_release(call, mark);
    if (!filters->channels)
        *filters = (txs_depth_filters){0};
    return append_channels(call, preprocessing);
}
