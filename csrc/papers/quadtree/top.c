/* The top level of the quadtree as points in class space.
 *
 * The thesis measures its window in grey levels. Here each feature is divided by its noise, found
 * from the median step between neighbouring nodes, so that one window suits any data. Envelopes are
 * rooted first, which evens out their noise. Last, each node is averaged with those neighbours that
 * resemble it: that tightens the classes without mixing them across a boundary.
 *
 * Cost: top nodes x features.
 */
#include <math.h>

#include "papers/quadtree/quadtree.h"
#include "runtime/select.h"

enum {
    MAX_PAIRS = 511, /* of neighbours: enough for a steady median, and odd */
    BLOCK = 512      /* nodes in a task */
};

#define MEDIAN_STEP 0.954 /* between two Gaussian draws of unit deviation */
/* Steps below these, in scaled samples, are rounding. A root magnifies it. */
#define ROUNDING 1e-4
#define ROUNDING_OF_ROOT 2e-3
/* In a mostly flat image, the largest step is at least this many times the noise. */
#define FLAT_SIGNAL_TO_NOISE 50.0
/* Neighbours are alike within a base, in noise deviations, and a multiple of the spacing. */
#define LIKE_BASE 1.5f
#define LIKE_PER_SPACING 1.3f

typedef struct top_job {
    const txs_tree *tree;
    txs_top *top;
    txs_points raw;
    size_t n_pairs, pairs[MAX_PAIRS][2];
    float max_like_distance; /* the squared distance within which neighbours are averaged */
} top_job;

static void cover_row(void *argument, size_t row, size_t worker) {
    (void)worker;
    const top_job *job = argument;
    const txs_source *source = job->tree->source;
    size_t side = (size_t)1 << job->tree->top;
    txs_span rows = txs_task_span(row, side, source->height);
    for (size_t column = 0; column < job->top->width; column++) {
        txs_span columns = txs_task_span(column, side, source->width);
        size_t across = columns.end - columns.begin;
        size_t count = source->valid ? 0 : across * (rows.end - rows.begin);
        for (size_t y = rows.begin; source->valid && y < rows.end; y++)
            count += source->kernels->count_valid(source->valid + y * source->width + columns.begin,
                                                  across);
        job->top->coverage[row * job->top->width + column] = (float)count / (float)(side * side);
    }
}

bool txs_measure_top(txs_call *call, const txs_tree *tree, txs_top *top) {
    *top = (txs_top){.height = tree->heights[tree->top],
                     .width = tree->widths[tree->top],
                     .masked = tree->source->valid != NULL};
    top->coverage = TXS_NEW(call, float, top->height * top->width);
    top_job job = {.tree = tree, .top = top};
    return txs_parallel(call, "top level", top->height, cover_row, &job);
}

/* A node with under half the usual number of pixels is too noisy to cluster. */
static void set_node_weights(const txs_top *top) {
    double sum = 0.0, squares = 0.0;
    for (size_t i = 0; i < top->points.count; i++) {
        sum += top->coverage[i];
        squares += top->coverage[i] * top->coverage[i];
    }
    float min_coverage = (float)(0.5 * squares / sum);
    for (size_t i = 0; i < top->points.count; i++)
        top->points.weights[i] = top->coverage[i] >= min_coverage;
}

/* Draws pairs of neighbours evenly, across and down by turns. */
static void choose_pairs(top_job *job) {
    const txs_top *top = job->top;
    const float *weights = top->points.weights;
    size_t count = top->points.count, n_clustered = 0;
    for (size_t i = 0; i < count; i++)
        n_clustered += weights[i] > 0.0f;
    size_t step = 2 * n_clustered / MAX_PAIRS + 1, seen = 0;
    for (size_t slot = 0; slot < 2 * count && job->n_pairs < MAX_PAIRS;
         slot += seen ? step | 1 : 1) {
        size_t i = slot / 2, j = slot % 2 ? i + top->width : i + 1;
        if (j < count && (slot % 2 || j % top->width) && weights[i] && weights[j]) {
            job->pairs[job->n_pairs][0] = i;
            job->pairs[job->n_pairs++][1] = j;
            seen = 1;
        }
    }
}

/* Steps below `rounding` come from flat areas, which say nothing of the noise elsewhere. But where
 * all is flat the other steps are boundaries, so they can raise the estimate only so far. */
static double noise_of(const top_job *job, const float *values, double rounding) {
    double steps[MAX_PAIRS], largest = 0.0;
    size_t count = 0;
    for (size_t i = 0; i < job->n_pairs; i++) {
        steps[count] = fabsf(values[job->pairs[i][0]] - values[job->pairs[i][1]]);
        largest = steps[count] > largest ? steps[count] : largest;
        count += steps[count] > rounding;
    }
    if (!count)
        return rounding;
    size_t flat = job->n_pairs - count, middle = job->n_pairs / 2;
    double median = middle >= flat ? txs_select(steps, count, middle - flat) : rounding;
    if (flat)
        median = fmax(median, fmin(txs_median(steps, count), largest / FLAT_SIGNAL_TO_NOISE));
    return median / MEDIAN_STEP;
}

static void scale_feature(void *argument, size_t f, size_t worker) {
    (void)worker;
    const top_job *job = argument;
    const txs_top *top = job->top;
    size_t count = job->raw.count;
    float *values = job->raw.at + f * job->raw.stride;
    for (size_t y = 0; y < top->height; y++)
        txs_read_nodes(job->tree, f, job->tree->top, (ptrdiff_t)y, 0, top->width,
                       values + y * top->width);
    if (job->tree->features[f].envelope)
        for (size_t i = 0; i < count; i++)
            values[i] = sqrtf(values[i]);

    float gain =
        (float)(1.0 / noise_of(job, values,
                               job->tree->features[f].envelope ? ROUNDING_OF_ROOT : ROUNDING));
    for (size_t i = 0; i < count; i++)
        values[i] *= gain;
}

static float median_spacing(const top_job *job) {
    double distances[MAX_PAIRS];
    for (size_t i = 0; i < job->n_pairs; i++)
        distances[i] = txs_point_distance(&job->raw, job->pairs[i][0], &job->raw, job->pairs[i][1]);
    return job->n_pairs ? fmaxf(sqrtf((float)txs_median(distances, job->n_pairs)), 1.0f) : 1.0f;
}

/* Adds to each node of `part` its neighbour (dy, dx) if that is alike, and counts it. */
static void add_like_neighbours(const top_job *job, txs_span part, int dy, int dx, float *counts) {
    const txs_points *raw = &job->raw, *points = &job->top->points;
    size_t width = job->top->width;
    ptrdiff_t offset = dy * (ptrdiff_t)width + dx;
    size_t begin = txs_max(part.begin, offset < 0 ? (size_t)-offset : 0);
    size_t end =
        txs_min(part.end, raw->count - txs_min(raw->count, offset > 0 ? (size_t)offset : 0));
    if (begin >= end)
        return;
    float shares[BLOCK] = {0.0f};
    size_t count = end - begin;
    for (size_t d = 0; d < raw->dimensions; d++) {
        const float *own = raw->at + d * raw->stride + begin, *other = own + offset;
        for (size_t i = 0; i < count; i++)
            shares[i] += (own[i] - other[i]) * (own[i] - other[i]);
    }
    const float *weights = points->weights + begin + offset,
                max_like_distance = job->max_like_distance;
    for (size_t i = 0; i < count; i++)
        shares[i] = weights[i] * (shares[i] <= max_like_distance);
    size_t edge = dx < 0 ? 0 : width - 1; /* the column whose neighbour would wrap round */
    for (size_t i = (edge + width - begin % width) % width; dx && i < count; i += width)
        shares[i] = 0.0f;
    for (size_t i = 0; i < count; i++)
        counts[begin - part.begin + i] += shares[i];
    for (size_t d = 0; d < raw->dimensions; d++) {
        const float *other = raw->at + d * raw->stride + begin + offset;
        float *sums = points->at + d * raw->stride + begin;
        for (size_t i = 0; i < count; i++)
            sums[i] += shares[i] * other[i];
    }
}

static void average_block(void *argument, size_t index, size_t worker) {
    (void)worker;
    const top_job *job = argument;
    const txs_points *points = &job->top->points;
    txs_span part = txs_task_span(index, BLOCK, points->count);
    float counts[BLOCK] = {0.0f};
    for (int k = 0; k < 9; k++)
        if (k != 4)
            add_like_neighbours(job, part, k / 3 - 1, k % 3 - 1, counts);
    for (size_t d = 0; d < points->dimensions; d++) {
        const float *own = job->raw.at + d * points->stride + part.begin;
        float *sums = points->at + d * points->stride + part.begin;
        for (size_t i = 0; i < part.end - part.begin; i++)
            sums[i] = (sums[i] + own[i]) / (counts[i] + 1.0f);
    }
}

bool txs_place_top(txs_call *call, const txs_tree *tree, txs_top *top) {
    size_t count = top->height * top->width;
    top->points = txs_new_points(call, count, tree->n_features);
    top_job job = {.tree = tree, .top = top, .raw = txs_new_points(call, count, tree->n_features)};
    if (!txs_ok(call))
        return false;
    set_node_weights(top);
    choose_pairs(&job);
    if (!txs_parallel(call, "top level", tree->n_features, scale_feature, &job))
        return false;
    top->spacing = median_spacing(&job);
    float reach = LIKE_PER_SPACING * top->spacing + LIKE_BASE;
    job.max_like_distance = reach * reach;
    txs_parallel(call, "top level", txs_ceil_div(count, BLOCK), average_block, &job);
    txs_free(call, job.raw.at);
    return txs_ok(call);
}
