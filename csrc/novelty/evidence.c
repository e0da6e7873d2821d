/* Two things foretell wrong labels: the classifiers' own doubt, and places that lie far from all
 * that the fit saw, where they may be wrong and sure of it. Both are summed over one cell in 16.
 *
 * The distance here is lenient. Its covariance is widened along the ways in which the changes that
 * the model withstands move the features. To name a cause, each place is measured again with its
 * bands reversed, and with its octaves shifted up and down.
 *
 * Each term is rounded to a multiple of UNIT, so that sums are exact in any order.
 *
 * Reference: Simard, LeCun and Denker, Efficient pattern recognition using a new transformation
 * distance, 1993.
 * Cost: four distances of 24 columns, for one cell in 16.
 */
#include "novelty/evidence.h"

/* A place is a cell with (x + SHEAR y) % PERIOD = 0. That visits every row and column alike, and
 * repeats with each block, so that tiles have the places of the whole image. */
enum { PERIOD = TXS_BLOCK_SIDE / TXS_CELL, SHEAR = 5 };
#define UNIT 0x1p-10f

/* A place's unfamiliarity rises from 0 to 1 between these distances, with their logarithm. */
#define FAMILIAR_DISTANCE 0.7f
#define FOREIGN_DISTANCE 2.0f
#define RANGE_MARGIN 0.5f /* standard deviations of the training images, past every component */

/* The columns of the near context, as txs_list_context orders them. */
enum {
    VALUE,
    FROM_LOW, /* the mean distances from two thresholds */
    FROM_HIGH,
    MINIMUM,
    MAXIMUM,
    OCTAVE0, /* log first differences: across, down and along the diagonals */
    OCTAVE1 = OCTAVE0 + 4,
    OCTAVE2 = OCTAVE1 + 4, /* across and down only */
    OCTAVE3 = OCTAVE2 + 2,
    LAPLACIANS = OCTAVE3 + 2, /* of octaves 0 to 2 */
    CHROMA = LAPLACIANS + 3,  /* the value and the log gradient of each of two channels */
    COLUMNS = CHROMA + 4
};
_Static_assert((int)COLUMNS == (int)TXS_CONTEXT_FEATURES,
               "the columns must be those of the near context");

enum {
    EXPOSURE = TEXSEG_CHANGE_EXPOSURE,
    FOCUS = TEXSEG_CHANGE_FOCUS,
    NOISE = TEXSEG_CHANGE_NOISE,
    ROTATION = TEXSEG_CHANGE_ROTATION
};

/* How far a change typically moves the columns. */
typedef struct tangent {
    unsigned changes;
    float steps[COLUMNS];
} tangent;

/* clang-format off */
static const tangent tangents[] = {
    {EXPOSURE, {[VALUE] = 1.0f, [MINIMUM] = 1.0f, 1.0f}},
    {EXPOSURE, {[MINIMUM] = -0.3f, 0.3f}},
    {EXPOSURE, {[FROM_LOW] = 1.0f}},
    {EXPOSURE, {[FROM_HIGH] = 1.0f}},
    {EXPOSURE, {[OCTAVE0] = 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f,
                0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f, 0.5f}},
    {FOCUS | NOISE, {[OCTAVE0] = 0.6f, 0.6f, 0.5f, 0.5f, [LAPLACIANS] = 0.9f}},
    {FOCUS | NOISE, {[LAPLACIANS] = 0.4f}},
    {FOCUS | NOISE, {[OCTAVE1] = 0.25f, 0.25f, 0.2f, 0.2f, [LAPLACIANS + 1] = 0.35f}},
    {FOCUS | NOISE, {[MINIMUM] = -0.2f, 0.2f}},
    {ROTATION, {[OCTAVE0] = 0.6f, -0.6f, [OCTAVE1] = 0.6f, -0.6f,
                [OCTAVE2] = 0.6f, -0.6f, 0.6f, -0.6f}},
    {ROTATION, {[OCTAVE0 + 2] = 0.5f, -0.5f, [OCTAVE1 + 2] = 0.5f, -0.5f}},
};
/* clang-format on */

/* Of the variance of a change that the model does not withstand. A little of any does no harm. */
#define OTHER_CHANGES 0.25f
#define CHROMA_GAIN                                                                                \
    0.15f /* the share by which a change of exposure typically scales the chroma                   \
           */

static void widen(txs_dense dense, const float steps[COLUMNS], float weight,
                  float covariance[COLUMNS][COLUMNS]) {
    for (size_t i = 0; i < COLUMNS; i++)
        if (steps[i] != 0.0f)
            dense->add_scaled(steps, weight * steps[i], COLUMNS, covariance[i]);
}

/* Noise drowns a smooth texture's fine octaves and leaves a rough one's alone, so no tangent
 * describes it. Instead each component gets a noisy copy. Energies add, and the columns are their
 * logarithms. */
static void add_noisy_components(txs_call *call, txs_mixture *mixture) {
    /* The columns of white noise of a quarter of the images' standard deviation. */
    static const float noise[COLUMNS] = {[OCTAVE0] = 4.6f,
                                         4.6f,
                                         4.6f,
                                         4.6f,
                                         2.9f,
                                         2.9f,
                                         3.0f,
                                         3.0f,
                                         1.9f,
                                         1.9f,
                                         1.2f,
                                         1.2f,
                                         4.9f,
                                         3.1f,
                                         2.0f};
    const float ln_four = 1.3862944f;
    size_t size = mixture->count * COLUMNS;
    float *means = TXS_NEW(call, float, 2 * size);
    if (!means)
        return;
    for (size_t i = 0; i < size; i++) {
        float clean = means[i] = mixture->means[i], level = noise[i % COLUMNS];
        means[size + i] =
            level > 0.0f
                ? clean + txs_fast_log(1.0f + txs_fast_exp(ln_four * (level - clean))) / ln_four
                : clean;
    }
    mixture->means = means;
    mixture->count *= 2;
}

static txs_metric lenient_metric(txs_call *call, txs_mixture mixture,
                                 const txs_preprocessing *preprocessing, unsigned withstands) {
    txs_dense dense = TXS_KERNELS(call, dense);
    float covariance[COLUMNS][COLUMNS];
    mixture.covariance = memcpy(covariance, mixture.covariance, sizeof covariance);
    for (size_t k = 0; k < sizeof tangents / sizeof *tangents; k++)
        widen(dense, tangents[k].steps, tangents[k].changes & withstands ? 1.0f : OTHER_CHANGES,
              covariance);
    for (size_t k = 0; !preprocessing->ignore_brightness && k < mixture.count; k++) {
        float steps[COLUMNS] = {0};
        for (size_t c = 1, at = CHROMA; c < txs_min(preprocessing->channels, 3); c++, at += 2)
            steps[at] = CHROMA_GAIN * (mixture.means[k * COLUMNS + at] - preprocessing->black[c]);
        widen(dense, steps, (withstands & EXPOSURE ? 1.0f : OTHER_CHANGES) / (float)mixture.count,
              covariance);
    }
    /* The chroma's gradients are mostly noise, and there is no telling them for reversed bands. */
    covariance[CHROMA + 1][CHROMA + 1] += 1.0f;
    covariance[CHROMA + 3][CHROMA + 3] += 1.0f;
    if (withstands & NOISE && !preprocessing->ignore_brightness)
        add_noisy_components(call, &mixture);
    return txs_new_metric(call, &mixture);
}

/* ---- What a place would look like with a cause undone ---- */

enum { AS_IT_IS, REVERSED, HALVED, DOUBLED, GUESSES };

static bool is_colour(const txs_preprocessing *preprocessing) {
    return preprocessing->bands == 3 && preprocessing->channels == 3 &&
           !preprocessing->depth.channels;
}

/* Writes the matrix that takes three channels, measured from black, to those of reversed bands. */
static void find_reversal(const txs_preprocessing *preprocessing, float reversal[3][3]) {
    const float *m = preprocessing->channel_matrix;
    double cofactors[3][3], determinant = 0.0;
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            cofactors[i][j] =
                (double)m[(i + 1) % 3 * 3 + (j + 1) % 3] * m[(i + 2) % 3 * 3 + (j + 2) % 3] -
                (double)m[(i + 1) % 3 * 3 + (j + 2) % 3] * m[(i + 2) % 3 * 3 + (j + 1) % 3];
    for (size_t j = 0; j < 3; j++)
        determinant += m[j] * cofactors[0][j];
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++) {
            double sum = 0.0;
            for (size_t band = 0; band < 3; band++)
                sum += m[i * 3 + band] * cofactors[j][2 - band];
            reversal[i][j] =
                fabs(determinant) > fabs(sum) * 1e-6 ? (float)(sum / determinant) : 0.0f;
        }
}

typedef struct evidence_job {
    const txs_features *features;
    txs_rectangle cells;
    txs_metric metric;
    float reversal[3][3];
    float lowest, highest; /* the familiar values of the luminance */
    txs_scratch memory;
    texseg_evidence *sums; /* for each worker */
} evidence_job;

/* Normalised chroma is measured from black already, and its luminance is gone. */
static void reverse_bands(const evidence_job *job, float *row) {
    const txs_preprocessing *preprocessing = job->features->preprocessing;
    static const size_t at[3] = {VALUE, CHROMA, CHROMA + 2};
    float lit[3], black[3];
    for (size_t c = 0; c < 3; c++) {
        black[c] = preprocessing->ignore_brightness ? 0.0f : preprocessing->black[c];
        lit[c] = row[at[c]] - black[c];
    }
    for (size_t c = 1; c < 3; c++)
        row[at[c]] = black[c] + job->reversal[c][0] * lit[0] + job->reversal[c][1] * lit[1] +
                     job->reversal[c][2] * lit[2];
}

/* What a shift of the octaves leaves out: the mean difference, on the tuning textures, between a
 * place at its own size and the same at another size with its octaves shifted. */
/* clang-format off */
static const float after_halving[COLUMNS] = {
    [MINIMUM] = -0.23f, 0.3f, [OCTAVE0] = 0.32f, 0.32f, 0.29f, 0.29f,
    [OCTAVE1] = 0.12f, 0.12f, 0.08f, 0.08f, [OCTAVE3] = -0.29f, -0.29f,
    [LAPLACIANS] = 0.62f, 0.2f, 0.15f};
static const float after_doubling[COLUMNS] = {
    [MINIMUM] = 0.12f, -0.1f, [OCTAVE0] = -0.54f, -0.54f, -0.49f, -0.49f,
    [OCTAVE1] = -0.26f, -0.26f, -0.22f, -0.22f, [OCTAVE2] = -0.08f, -0.08f,
    [LAPLACIANS] = -0.73f, -0.42f, -0.13f};
/* clang-format on */

/* Each octave takes the place of the next finer one. What is then missing follows the trend. */
static void halve(const float *in, float *out) {
    float middle_rise = (in[OCTAVE2] + in[OCTAVE2 + 1] - in[OCTAVE1] - in[OCTAVE1 + 1]) / 2.0f;
    float coarse_rise = (in[OCTAVE3] + in[OCTAVE3 + 1] - in[OCTAVE2] - in[OCTAVE2 + 1]) / 2.0f;
    for (size_t k = 0; k < 4; k++) {
        out[OCTAVE0 + k] = in[OCTAVE1 + k];
        out[OCTAVE1 + k] = k < 2 ? in[OCTAVE2 + k] : in[OCTAVE1 + k] + middle_rise;
    }
    for (size_t k = 0; k < 2; k++) {
        out[OCTAVE2 + k] = in[OCTAVE3 + k];
        out[OCTAVE3 + k] += in[OCTAVE3 + k] - in[OCTAVE2 + k];
        out[LAPLACIANS + k] = in[LAPLACIANS + k + 1];
    }
    out[LAPLACIANS + 2] += coarse_rise;
    for (size_t k = 0; k < COLUMNS; k++)
        out[k] += after_halving[k];
}

/* And the other way, in which the finest octave stays. */
static void redouble(const float *in, float *out) {
    memcpy(out + OCTAVE1, in + OCTAVE0, 4 * sizeof *in);
    memcpy(out + OCTAVE2, in + OCTAVE1, 2 * sizeof *in);
    memcpy(out + OCTAVE3, in + OCTAVE2, 2 * sizeof *in);
    memcpy(out + LAPLACIANS + 1, in + LAPLACIANS, 2 * sizeof *in);
    for (size_t k = 0; k < COLUMNS; k++)
        out[k] += after_doubling[k];
}

/* ---- Sums ---- */

static double in_units(float share) {
    share = share > 0.0f ? share < 1.0f ? share : 1.0f : 0.0f;
    return (double)((float)(int32_t)(share / UNIT + 0.5f) * UNIT);
}

static double unfamiliarity(float distance) {
    return distance > FAMILIAR_DISTANCE
               ? in_units(txs_fast_log(distance / FAMILIAR_DISTANCE) /
                          txs_fast_log(FOREIGN_DISTANCE / FAMILIAR_DISTANCE))
               : 0.0;
}

/* The cells whose first pixel lies in a rectangle. */
static txs_rectangle cells_in(const txs_features *features, txs_rectangle inner) {
    size_t side = txs_cell_side(features->preprocessing);
    return (txs_rectangle){{txs_ceil_div(inner.ys.begin, side), txs_ceil_div(inner.ys.end, side)},
                           {txs_ceil_div(inner.xs.begin, side), txs_ceil_div(inner.xs.end, side)}};
}

/* The column of the first place in row y, from column x on, or `end` if there is none before it. */
static size_t next_place(const txs_cells *cells, size_t y, size_t x, size_t end) {
    x += (PERIOD - (x + SHEAR * y) % PERIOD) % PERIOD;
    while (x < end && !(cells->weights[y * cells->width + x] > 0.0f))
        x += PERIOD;
    return txs_min(x, end);
}

enum { BATCH = TXS_MIXTURE_BATCH / GUESSES }; /* places */

static void add_batch(const evidence_job *job, float (*rows)[GUESSES][COLUMNS], size_t count,
                      float *work, texseg_evidence *sums) {
    float distances[BATCH][GUESSES];
    txs_measure_rows(&job->metric, (const float *)rows, count * GUESSES, work, (float *)distances);
    for (size_t i = 0; i < count; i++) {
        float value = rows[i][AS_IT_IS][VALUE];
        double own = unfamiliarity(distances[i][AS_IT_IS]);
        sums->places++;
        sums->unfamiliar += own;
        sums->too_dark += value < job->lowest;
        sums->too_bright += value > job->highest;
        sums->if_reversed += unfamiliarity(distances[i][REVERSED]);
        sums->if_halved += unfamiliarity(distances[i][HALVED]);
        sums->if_doubled += unfamiliarity(distances[i][DOUBLED]);
    }
}

static size_t rows_per_task(const txs_rectangle *cells) {
    return txs_ceil_div(PERIOD * TXS_CELLS_PER_TASK, txs_max(cells->xs.end - cells->xs.begin, 1));
}

static void measure_places(void *argument, size_t index, size_t worker) {
    const evidence_job *job = argument;
    const txs_cells *cells = &job->features->cells;
    txs_span ys = job->cells.ys, xs = job->cells.xs;
    txs_span part = txs_task_span(index, rows_per_task(&job->cells), ys.end - ys.begin);
    float rows[BATCH][GUESSES][COLUMNS], *work = txs_scratch_of(job->memory, worker);
    size_t count = 0;
    for (size_t y = ys.begin + part.begin; y < ys.begin + part.end; y++)
        for (size_t x = xs.begin; (x = next_place(cells, y, x, xs.end)) < xs.end; x++) {
            for (size_t guess = 0; guess < GUESSES; guess++)
                txs_describe_cell(job->features, y * cells->width + x, COLUMNS, rows[count][guess]);
            if (is_colour(job->features->preprocessing))
                reverse_bands(job, rows[count][REVERSED]);
            halve(rows[count][AS_IT_IS], rows[count][HALVED]);
            redouble(rows[count][AS_IT_IS], rows[count][DOUBLED]);
            if (++count == BATCH) {
                add_batch(job, rows, count, work, &job->sums[worker]);
                count = 0;
            }
        }
    if (count)
        add_batch(job, rows, count, work, &job->sums[worker]);
}

bool txs_add_unfamiliarity(txs_call *call, const txs_familiar *familiar, unsigned withstands,
                           const txs_features *features, txs_rectangle inner,
                           texseg_evidence *evidence) {
    size_t mark = txs_mark(call), workers = txs_workers(call);
    const txs_mixture *brief = &familiar->brief;
    evidence_job job = {features,
                        cells_in(features, inner),
                        lenient_metric(call, *brief, features->preprocessing, withstands),
                        .lowest = INFINITY,
                        .highest = -INFINITY,
                        .sums = TXS_ZEROS(call, texseg_evidence, workers)};
    job.memory = txs_new_scratch(call, txs_metric_floats(&job.metric), sizeof(float));
    for (size_t k = 0; k < brief->count; k++) {
        job.lowest = fminf(job.lowest, brief->means[k * COLUMNS + VALUE] - RANGE_MARGIN);
        job.highest = fmaxf(job.highest, brief->means[k * COLUMNS + VALUE] + RANGE_MARGIN);
    }
    if (is_colour(features->preprocessing))
        find_reversal(features->preprocessing, job.reversal);
    size_t rows = job.cells.ys.end - job.cells.ys.begin;
    txs_parallel(call, "novelty", txs_ceil_div(rows, rows_per_task(&job.cells)), measure_places,
                 &job);
    for (size_t worker = 0; txs_ok(call) && worker < workers; worker++)
        texseg_evidence_add(evidence, &job.sums[worker]);
    txs_release(call, mark);
    return txs_ok(call);
}

static float mean_doubt(const txs_source *source, const float *confidence, txs_rectangle pixels) {
    float sum = 0.0f;
    size_t count = 0;
    for (size_t y = pixels.ys.begin; y < pixels.ys.end; y++)
        for (size_t i = y * source->width + pixels.xs.begin; i < y * source->width + pixels.xs.end;
             i++)
            if (!source->valid || source->valid[i])
                sum += confidence[i], count++;
    return count ? 1.0f - sum / (float)count : 0.0f;
}

void txs_add_doubt(const txs_features *features, const float *confidence, txs_rectangle inner,
                   texseg_evidence *evidence) {
    const txs_source *source = features->source;
    size_t side = txs_cell_side(features->preprocessing);
    txs_rectangle cells = cells_in(features, inner);
    for (size_t y = cells.ys.begin; y < cells.ys.end; y++)
        for (size_t x = cells.xs.begin;
             (x = next_place(&features->cells, y, x, cells.xs.end)) < cells.xs.end; x++)
            evidence->doubt +=
                in_units(mean_doubt(source, confidence,
                                    (txs_rectangle){txs_task_span(y, side, source->height),
                                                    txs_task_span(x, side, source->width)}));
}

void txs_add_score(const txs_source *source, const float *novelty, txs_rectangle inner,
                   texseg_evidence *evidence) {
    float highest = (float)evidence->score;
    for (size_t y = inner.ys.begin; y < inner.ys.end; y++)
        for (size_t i = y * source->width + inner.xs.begin; i < y * source->width + inner.xs.end;
             i++)
            highest = novelty[i] > highest ? novelty[i] : highest;
    evidence->score = highest;
}
