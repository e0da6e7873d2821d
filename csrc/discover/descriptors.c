/* A cell's descriptor has three parts.
 *
 * The embedding is a network that was trained once on many textures. It disregards shading and
 * defocus, and its distances mean the same in every image.
 *
 * Slow features are found in the image at hand, and so notice differences that training never saw.
 * They vary much over the image and little between nearby cells. With S the covariance of the means
 * of 2 x 2 cells, and N half that of the steps between cells LAG apart, they are the projections on
 * the leading solutions of
 *
 *     S v = λ N v
 *
 * Colour and contrast are taken from the cell's own features.
 *
 * Reference: Wiskott and Sejnowski, Slow feature analysis, 2002. Spann's chapter 7 asks for such a
 * choice of features by their spatial distribution.
 * Cost: about 25 000 products a cell.
 */
#include "discover/descriptors.h"

#include "runtime/elementary.h"

enum {
    LAG = 3,            /* cells: far enough apart to share few pixels, yet mostly in one region */
    SIDE_PER_LAG = 8,   /* cells of its side that a small grid needs for each lag above 1 */
    MAX_SAMPLES = 2048, /* steps from which N is measured */
    MAX_RUN = 32,       /* cells given to the network at once */
    RUNS_PER_TASK = 8
};

/* Each variance of N is raised by the share DIAGONAL_LOADING + LOADING_CELLS / cells, so more for a
 * small grid, and by MIN_VARIANCE, for constant features. */
#define DIAGONAL_LOADING 0.01f
#define LOADING_CELLS 16.0f
#define MIN_VARIANCE 1e-4f

#define INPUT_LIMIT 12.0f /* features were within this of 0 in training */
#define SOFT_CLIP 3.0f    /* channel units, which few ordinary cells exceed */

typedef struct embedding_job {
    const txs_cells *cells;
    txs_forward_pass pass;
} embedding_job;

static void feed_cells(void *argument, size_t index, size_t worker) {
    (void)worker;
    const embedding_job *job = argument;
    const txs_cells *cells = job->cells;
    float rows[MAX_RUN][TXS_EMBEDDING_INPUTS] = {{0}};
    size_t known = txs_min(cells->columns, TXS_EMBEDDING_INPUTS);
    txs_span own = txs_task_span(index, RUNS_PER_TASK, job->pass.n_runs);
    for (const txs_run *run = job->pass.runs + own.begin; run < job->pass.runs + own.end; run++) {
        const float *features = cells->features + (run->y * cells->width + run->x) * cells->columns;
        for (size_t i = 0; i < run->count; i++, features += cells->columns)
            job->pass.dense->clamp(features, INPUT_LIMIT, known, rows[i]);
        txs_feed_nodes(&job->pass, *run, rows[0], TXS_EMBEDDING_INPUTS, 1);
    }
}

static bool embed(txs_call *call, const txs_network *network, const txs_cells *cells,
                  float *descriptors) {
    embedding_job job = {cells, txs_plan_pass(TXS_KERNELS(call, dense), network, cells->height,
                                              cells->width, txs_count_valid_cells(cells))};
    txs_forward_pass *pass = &job.pass;
    char *memory = TXS_NEW(call, char, pass->bytes);
    if (!memory)
        return false;
    txs_start_pass(pass, memory);
    for (uint32_t y = 0; y < cells->height; y++)
        for (uint32_t x = 0, count; x < cells->width; x += count + !count) {
            const float *weights = cells->weights + y * cells->width + x;
            for (count = 0; count < txs_min(MAX_RUN, cells->width - x) && weights[count] > 0.0f;)
                count++;
            if (count)
                pass->runs[pass->n_runs++] = (txs_run){y, x, count};
        }
    txs_parallel(call, "classes", txs_ceil_div(pass->n_runs, RUNS_PER_TASK), feed_cells, &job);
    const float *outputs = txs_finish_pass_in_parallel(call, "classes", pass);
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        if (cells->weights[cell] > 0.0f) {
            memcpy(descriptors + cell * TXS_DESCRIPTOR_SIZE, outputs,
                   TXS_EMBEDDING_OUTPUTS * sizeof *descriptors);
            outputs += TXS_EMBEDDING_OUTPUTS;
        }
    txs_free(call, memory);
    return true;
}

static void find_mean(txs_dense dense, const txs_cells *cells, float *mean) {
    float total = 0.0f;
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        total += cells->weights[cell];
    for (size_t cell = 0; cell < txs_cell_count(cells); cell++)
        dense->add_scaled(cells->features + cell * cells->columns, cells->weights[cell] / total,
                          cells->columns, mean);
}

/* Half the covariance of the steps between cells LAG apart, across and down by turns. */
static void measure_noise(const txs_cells *cells, size_t skip, txs_scatter scatter) {
    size_t lag = txs_min(LAG, txs_max(cells->height, cells->width) / SIDE_PER_LAG + 1);
    float total = 0.0f;
    for (size_t y = 0, turn = 0; y < cells->height; y++)
        for (size_t x = y % skip; x < cells->width; x += skip) {
            bool can_cross = x + lag < cells->width, can_descend = y + lag < cells->height;
            size_t cell = y * cells->width + x;
            size_t other =
                cell + (can_descend && (turn++ % 2 || !can_cross) ? lag * cells->width : lag);
            if (!(can_cross || can_descend) || !cells->weights[cell] || !cells->weights[other])
                continue;
            txs_scatter_difference(&scatter, cells->features + cell * cells->columns,
                                   cells->features + other * cells->columns, 1.0f);
            total += 2.0f;
        }
    txs_finish_scatter(&scatter, total);
}

/* The covariance of the means of 2 x 2 cells. */
static void measure_signal(const txs_cells *coarse, float *mean, txs_scatter scatter) {
    find_mean(scatter.dense, coarse, mean);
    float total = 0.0f;
    for (size_t cell = 0; cell < txs_cell_count(coarse); cell++) {
        txs_scatter_difference(&scatter, coarse->features + cell * coarse->columns, mean,
                               sqrtf(coarse->weights[cell]));
        total += coarse->weights[cell];
    }
    txs_finish_scatter(&scatter, total);
}

typedef struct covariance_job {
    const txs_cells *cells;
    txs_cells coarse;
    size_t skip;
    float *mean;
    txs_scatter noise, signal;
} covariance_job;

static void measure_covariance(void *argument, size_t index, size_t worker) {
    (void)worker;
    const covariance_job *job = argument;
    if (index)
        measure_signal(&job->coarse, job->mean, job->signal);
    else
        measure_noise(job->cells, job->skip, job->noise);
}

static bool find_slow_features(txs_call *call, const txs_cells *cells,
                               txs_descriptors *descriptors) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t mark = txs_mark(call), size = cells->columns, count = txs_cell_count(cells),
           valid = txs_max(txs_count_valid_cells(cells), 1);
    float *mean = TXS_ZEROS(call, float, size),
          *batch = TXS_NEW(call, float, 2 * TXS_SCATTER_BATCH * size);
    float *noise = TXS_NEW(call, float, size *size), *signal = TXS_NEW(call, float, size *size);
    float *whiten = TXS_NEW(call, float, size *size),
          *transposed = TXS_NEW(call, float, size *size);
    float *vectors = TXS_NEW(call, float, TXS_SLOW *size), bias[TXS_SLOW];
    if (!txs_ok(call))
        return false;
    covariance_job job = {
        cells, .skip = txs_ceil_div(valid, MAX_SAMPLES), .mean = mean,
        .noise = txs_start_scatter(dense, size, batch, noise),
        .signal = txs_start_scatter(dense, size, batch + TXS_SCATTER_BATCH * size, signal)};
    if (!txs_halve_cells(call, cells, &job.coarse) ||
        !txs_parallel(call, "classes", 2, measure_covariance, &job))
        return false;
    txs_loading loading = {DIAGONAL_LOADING + LOADING_CELLS / (float)valid, MIN_VARIANCE};
    txs_whitening(dense, noise, size, loading, whiten);

    /* With N whitened, the problem is a plain one of eigenvectors. */
    txs_transpose(whiten, size, size, transposed);
    txs_multiply(dense, transposed, signal, size, size, size, noise);
    txs_multiply(dense, noise, whiten, size, size, size, signal);
    txs_leading_eigenvectors(dense, signal, size, TXS_SLOW, batch, vectors, descriptors->slowness);
    txs_multiply(dense, vectors, transposed, TXS_SLOW, size, size, batch);
    for (size_t k = 0; k < TXS_SLOW; k++)
        bias[k] = -dense->dot(batch + k * size, mean, size);
    txs_transpose(batch, TXS_SLOW, size, vectors);

    txs_product_plan plan = txs_plan(cells->features, vectors, count, size, TXS_SLOW,
                                     descriptors->cells.features + TXS_AT_SLOW);
    plan.bias = bias;
    plan.out_step = TXS_DESCRIPTOR_SIZE;
    dense->multiply(&plan);
    txs_release(call, mark);
    return true;
}

/* Straight near 0 and logarithmic far off, so that a few wild cells do not rule. */
static float soft_clip(float value) {
    return fabsf(value) <= SOFT_CLIP
               ? value
               : copysignf(SOFT_CLIP + SOFT_CLIP * txs_fast_log(fabsf(value) / SOFT_CLIP), value);
}

/* The descriptor starts as zeros. */
static void find_colour_and_contrast(const float *features, size_t channels, float *descriptor) {
    descriptor[TXS_AT_COLOUR] = soft_clip(features[TXS_AT_INTENSITIES]);
    for (size_t channel = 1; channel < txs_min(channels, TXS_COLOURS); channel++) {
        const float *chroma = features + txs_chroma_at(channel);
        descriptor[TXS_AT_COLOUR + channel] = soft_clip(chroma[TXS_CHROMA_AT_VALUE]);
        descriptor[TXS_AT_CHROMA_CONTRAST] +=
            chroma[TXS_CHROMA_AT_DERIVATIVES + TXS_CHROMA_DERIVATIVES] / (TXS_COLOURS - 1);
    }
    for (size_t octave = 0; octave < TXS_OCTAVES; octave++) {
        const float *first = features + TXS_AT_DERIVATIVES + octave * TXS_DERIVATIVES;
        descriptor[TXS_AT_CONTRAST + octave] =
            (first[0] + first[1] + first[2] + first[3]) / TXS_DIRECTIONS;
    }
}

bool txs_find_descriptors(txs_call *call, const txs_network *embedding, const txs_cells *cells,
                          size_t channels, txs_descriptors *descriptors) {
    size_t count = txs_cell_count(cells);
    descriptors->cells = *cells;
    descriptors->cells.columns = TXS_DESCRIPTOR_SIZE;
    float *rows = descriptors->cells.features = TXS_ZEROS(call, float, count *TXS_DESCRIPTOR_SIZE);
    descriptors->blurred = TXS_NEW(call, float, count *TXS_DESCRIPTOR_SIZE);
    if (!embed(call, embedding, cells, rows) || !find_slow_features(call, cells, descriptors))
        return false;
    for (size_t cell = 0; cell < count; cell++) {
        float *descriptor = rows + cell * TXS_DESCRIPTOR_SIZE;
        descriptor[TXS_AT_BORDER] = txs_sigmoid(descriptor[TXS_AT_BORDER]);
        find_colour_and_contrast(cells->features + cell * cells->columns, channels, descriptor);
    }
    return txs_blur_cells(call, cells, rows, TXS_DESCRIPTOR_SIZE, 1, descriptors->blurred);
}
