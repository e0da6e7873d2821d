/* The expert's scores z are known only at nodes, and would blur whatever is finer. So for each
 * class a guided filter fits z = a p + b over 3 x 3 nodes, where p is the model's own probability.
 * With a and b interpolated, the class's logit at a pixel is
 *
 *     ln p + weight (a p + b)
 *
 * Where both see the same border it stays as sharp as p has it, and elsewhere z moves whole areas.
 *
 * Reference: He and Sun, Fast guided filter, 2015.
 * Cost: landmarks x features for each node, and a logarithm for each class of each pixel.
 */
#include "extra/inference.h"

#include <math.h>

enum { NODES_PER_TASK = 64 };

#define MAX_SCORE 30.0f
#define FLAT_GUIDE 0.003f /* a variance of p that explains nothing */
#define OWN_NODE 0.5f     /* of b; the rest is of the nodes about it */
#define MIN_PROBABILITY 1e-9f
#define MARKED_SHARE 0.7f /* of the weight: on a marked image the model's own labels are better */
#define SOFTENING 0.6f    /* of the logits, for each unit of weight, since both err together */

#define FAMILIAR 0.7f /* the novelty of a typical place */
#define MIN_NOVELTY 0.35f
#define MIN_SHOWN 0.9f /* of a node's pixels: a mask's fill is new to any extractor */

/* ---- At the nodes ---- */

typedef struct node_job {
    const txs_expert *expert;
    const txs_grid *grid;
    txs_landmarks landmarks;
    size_t outputs; /* for each node */
    txs_scratch memory;
    float *out;
} node_job;

/* Returns the squared distances[nodes][landmarks], in scratch that goes on for the outputs. */
static float *measure_nodes(const node_job *job, txs_span nodes, size_t worker) {
    const txs_expert *expert = job->expert;
    size_t count = nodes.end - nodes.begin, columns = job->landmarks.columns;
    float *rows = txs_scratch_of(job->memory, worker), *squares = rows + NODES_PER_TASK * columns;
    memset(rows, 0, count * columns * sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        txs_add_node(job->grid, nodes.begin + i, 1.0f, rows + i * columns);
        txs_standardise_row(expert->centres, expert->gains, expert->n_features, rows + i * columns);
    }
    txs_measure_landmarks(&job->landmarks, rows, count, squares);
    return squares;
}

static void find_nearest_landmarks(void *argument, size_t index, size_t worker) {
    const node_job *job = argument;
    txs_span nodes = txs_task_span(index, NODES_PER_TASK, txs_node_count(job->grid));
    const float *squares = measure_nodes(job, nodes, worker);
    for (size_t node = nodes.begin; node < nodes.end; node++) {
        float least = INFINITY;
        for (size_t j = 0; j < job->expert->n_landmarks; j++, squares++)
            least = *squares < least ? *squares : least;
        job->out[node] = sqrtf(least);
    }
}

static void score_classes(void *argument, size_t index, size_t worker) {
    const node_job *job = argument;
    const txs_expert *expert = job->expert;
    txs_span nodes = txs_task_span(index, NODES_PER_TASK, txs_node_count(job->grid));
    size_t count = nodes.end - nodes.begin, n = expert->n_landmarks, classes = job->outputs,
           stride = txs_round_up(classes, TXS_VECTOR);
    float *kernels = measure_nodes(job, nodes, worker), *scores = kernels + NODES_PER_TASK * n;
    txs_apply_kernel(expert->sharpness, count * n, kernels);
    txs_product_plan plan = txs_plan(kernels, expert->coefficients, count, n, stride, scores);
    plan.bias = expert->coefficients + n * stride;
    job->landmarks.dense->multiply(&plan);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < classes; k++)
            job->out[(nodes.begin + i) * classes + k] =
                txs_clamp(scores[i * stride + k], MAX_SCORE);
}

/* Allocates out[nodes][outputs], which one of those two tasks writes. */
static float *map_nodes(txs_call *call, const txs_expert *expert, const txs_grid *grid,
                        txs_task task, size_t outputs) {
    size_t columns = txs_round_up(expert->n_features, TXS_VECTOR), nodes = txs_node_count(grid);
    node_job job = {expert, grid, .outputs = outputs,
                    .out = TXS_NEW(call, float, txs_product(nodes, outputs))};
    size_t mark = txs_mark(call);
    job.landmarks = txs_new_landmarks(call, expert->landmarks, expert->n_landmarks, columns);
    job.memory = txs_new_scratch(
        call, NODES_PER_TASK * (columns + expert->n_landmarks + outputs + TXS_VECTOR),
        sizeof(float));
    txs_parallel(call, "extra features", txs_ceil_div(nodes, NODES_PER_TASK), task, &job);
    txs_release(call, mark);
    return job.out;
}

/* ---- Classes ---- */

typedef struct fusion_job {
    const txs_source *source;
    const uint16_t *ids;
    size_t classes;
    float weight;
    txs_fused out;
    const float *scores;
    float *guides, *pixels; /* [nodes][classes] of the sum of p; [nodes] of how many count */
    float *lines;           /* [nodes][2][classes]: a and b */
    txs_grid grid;          /* of those */
    txs_scratch memory;
} fusion_job;

/* A task takes a row of nodes, so that each sum has one order. */
static void pool_guides(void *argument, size_t row, size_t worker) {
    (void)worker;
    const fusion_job *job = argument;
    const txs_source *source = job->source;
    const txs_grid *grid = source->extra;
    size_t y =
        (size_t)fmin(fmax((double)row * grid->step[TXS_Y] - 1.0, 0.0), (double)source->height);
    for (; y < source->height && txs_node_of(grid, TXS_Y, y) <= row; y++)
        for (size_t x = 0; txs_node_of(grid, TXS_Y, y) == row && x < source->width; x++) {
            size_t node = row * grid->shape[TXS_X] + txs_node_of(grid, TXS_X, x);
            size_t pixel = y * source->width + x;
            job->pixels[node] += !source->valid || source->valid[pixel];
            for (size_t k = 0; k < job->classes; k++)
                job->guides[node * job->classes + k] +=
                    job->out.probabilities[pixel * job->classes + k];
        }
}

static void fit_lines(void *argument, size_t row, size_t worker) {
    (void)worker;
    const fusion_job *job = argument;
    const txs_grid *grid = job->source->extra;
    size_t classes = job->classes, width = grid->shape[TXS_X], nodes[9];
    float shares[9];
    for (size_t node = row * width; node < (row + 1) * width; node++) {
        size_t count = txs_nodes_about(grid, node, nodes, shares);
        for (size_t k = 0; grid->weights[node] > 0.0f && k < classes; k++) {
            float p = 0.0f, z = 0.0f, pp = 0.0f, pz = 0.0f;
            for (size_t i = 0; i < count; i++) {
                float guide = job->guides[nodes[i] * classes + k] / job->pixels[nodes[i]];
                float score = job->scores[nodes[i] * classes + k];
                p += shares[i] * guide, pp += shares[i] * guide * guide;
                z += shares[i] * score, pz += shares[i] * guide * score;
            }
            float slope = (pz - p * z) / (pp - p * p + FLAT_GUIDE);
            p += OWN_NODE * (job->guides[node * classes + k] / job->pixels[node] - p);
            z += OWN_NODE * (job->scores[node * classes + k] - z);
            job->lines[2 * node * classes + k] = slope;
            job->lines[(2 * node + 1) * classes + k] = z - slope * p;
        }
    }
}

static void revise_rows(void *argument, size_t index, size_t worker) {
    const fusion_job *job = argument;
    const txs_source *source = job->source;
    size_t classes = job->classes, width = source->width;
    float *lines = txs_scratch_of(job->memory, worker);
    float softness = 1.0f / (1.0f + SOFTENING * job->weight);
    txs_span ys = txs_task_span(index, txs_rows_per_task(width * classes), source->height);
    for (size_t y = ys.begin; y < ys.end; y++) {
        txs_interpolate_row(&job->grid, 0, y, width, lines + 2 * classes * width, 2 * classes,
                            lines);
        for (size_t x = 0, pixel = y * width; x < width; x++, pixel++) {
            if (source->valid && !source->valid[pixel])
                continue;
            const float *line = lines + 2 * classes * x;
            float *p = job->out.probabilities + pixel * classes, total = 0.0f;
            size_t best = 0;
            for (size_t k = 0; k < classes; k++) {
                p[k] = txs_fast_log(p[k] + MIN_PROBABILITY) +
                       job->weight * (line[k] * p[k] + line[classes + k]);
                best = p[k] > p[best] ? k : best;
            }
            float highest = p[best];
            for (size_t k = 0; k < classes; k++)
                total += p[k] = txs_fast_exp(softness * (p[k] - highest));
            for (size_t k = 0; k < classes; k++)
                p[k] /= total;
            job->out.labels[pixel] = job->ids[best];
            if (job->out.confidence)
                job->out.confidence[pixel] = p[best];
        }
    }
}

bool txs_fuse_expert(txs_call *call, const txs_expert *expert, const txs_source *source,
                     const uint16_t *ids, size_t classes, bool marked, txs_fused out) {
    const txs_grid *grid = source->extra;
    size_t mark = txs_mark(call), nodes = txs_node_count(grid), rows = grid->shape[TXS_Y];
    fusion_job job = {source,  ids,
                      classes, expert->weight * (marked ? MARKED_SHARE : 1.0f),
                      out,     .scores = map_nodes(call, expert, grid, score_classes, classes)};
    job.guides = TXS_ZEROS(call, float, txs_product(nodes, classes));
    job.pixels = TXS_ZEROS(call, float, nodes);
    job.lines = TXS_NEW(call, float, txs_product(nodes, 2 * classes));
    job.grid = txs_grid_like(grid, job.lines, 2 * classes);
    job.memory = txs_new_scratch(
        call, 2 * classes * source->width + txs_interpolation_floats(&job.grid), sizeof(float));
    txs_parallel(call, "extra features", rows, pool_guides, &job);
    txs_parallel(call, "extra features", rows, fit_lines, &job);
    txs_parallel(call, "extra features",
                 txs_ceil_div(source->height, txs_rows_per_task(source->width * classes)),
                 revise_rows, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

/* ---- Novelty ---- */

static bool is_beside_mask(const txs_source *source, size_t node) {
    const txs_grid *grid = source->extra;
    size_t width = grid->shape[TXS_X];
    /* In a grid that is finer than the pixels, some nodes hold none. */
    size_t reach = fmin(grid->step[TXS_Y], grid->step[TXS_X]) >= 1.0;
    txs_span ys = txs_span_around(node / width, reach, grid->shape[TXS_Y]);
    txs_span xs = txs_span_around(node % width, reach, width);
    for (size_t y = ys.begin; source->valid && y < ys.end; y++)
        for (size_t x = xs.begin; x < xs.end; x++)
            if (grid->weights[y * width + x] < MIN_SHOWN)
                return true;
    return false;
}

bool txs_map_extra_novelty(txs_call *call, const txs_expert *expert, const txs_source *source,
                           txs_grid *map) {
    const txs_grid *grid = source->extra;
    *map = (txs_grid){0};
    if (!grid || !(expert->limit > 0.0f))
        return txs_ok(call);
    float *values = TXS_NEW(call, float, txs_node_count(grid));
    float *distances = map_nodes(call, expert, grid, find_nearest_landmarks, 1);
    if (!txs_ok(call))
        return false;
    for (size_t node = 0; node < txs_node_count(grid); node++)
        if (is_beside_mask(source, node))
            distances[node] = fminf(distances[node], expert->typical);
    for (size_t node = 0; node < txs_node_count(grid); node++) {
        size_t nodes[9];
        float shares[9], mean = 0.0f;
        for (size_t i = txs_nodes_about(grid, node, nodes, shares); i--;)
            mean += shares[i] * distances[nodes[i]];
        float excess =
            txs_clamp((mean - expert->typical) / (expert->limit - expert->typical), 1e6f);
        values[node] = fmaxf(FAMILIAR + (1.0f - FAMILIAR) * excess, MIN_NOVELTY);
    }
    txs_free(call, distances);
    *map = txs_grid_like(grid, values, 1);
    return true;
}
