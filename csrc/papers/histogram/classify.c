/* Labelling the nodes. At a χ² distance d, a region's probability falls as 1 / d², from a little
 * higher if its nodes are widely scattered, and to almost nothing past its limit. The probabilities
 * at a node sum to 1, and the background has 1 where no region fits. Equation 3 is then a Potts
 * relaxation: all nodes at once take the label with the highest
 *
 *     (1 - smoothness) probability + smoothness (its share of the 5 x 5 nodes about)
 *
 * Reference: Liu, Wang and Srivastava (2001), section 2.
 * Cost: nodes x regions an iteration.
 */
#include <math.h>
#include <string.h>

#include "papers/histogram/regions.h"

enum {
    REACH = TXS_NEIGHBOURHOOD / 2,
    RUN = 256, /* nodes along a row of a task */
    TASK_ROWS = 16,
    ENOUGH_NODES = 1024 /* from which a region's feature is averaged */
};

#define MIN_MOVE 0.002f /* χ²; a feature that moves less keeps its distances, which saves time */

typedef struct update_job {
    txs_region_map *map;
    float smoothness;
    uint16_t *before; /* the labels, padded by REACH: rows mirrored, end columns repeated */
    size_t runs_across, rows;
    txs_scratch likelihoods;
} update_job;

static void update_run(const update_job *job, size_t row, txs_span columns, float *likelihoods) {
    const txs_region_map *map = job->map;
    const txs_node_grid *grid = map->grid;
    size_t count = columns.end - columns.begin, first = row * grid->columns + columns.begin;
    float scales[RUN], best[RUN], second[RUN];
    uint16_t spare[RUN + 2 * REACH], *labels = map->labels + first;
    memset(scales, 0, count * sizeof *scales);
    memset(best, 0, count * sizeof *best);
    memset(second, 0, count * sizeof *second);
    for (size_t k = 0; k < map->count; k++) {
        const txs_region *region = &map->regions[k];
        grid->kernels->likelihoods(region->distances + first, count,
                                   sqrtf(sqrtf(region->scatter + (float)TXS_SCATTER_FLOOR)),
                                   region->limit, likelihoods + k * RUN, scales);
        grid->kernels->rank(likelihoods + k * RUN, count, (uint16_t)(k + 1), best, second, labels);
    }
    float own_weight = 1.0f - job->smoothness, *background = second;
    for (size_t x = 0; x < count; x++) {
        bool fits = !map->background || !map->background[first + x];
        map->certainty[first + x] = (best[x] - second[x]) / scales[x];
        scales[x] = fits && grid->coverage[first + x] ? own_weight / scales[x] : 0.0f;
        background[x] = !fits;
        best[x] = 0.0f;
    }

    const uint16_t *rows[TXS_NEIGHBOURHOOD];
    for (size_t i = 0; i < TXS_NEIGHBOURHOOD; i++)
        rows[i] = job->before + (row + i) * (grid->columns + 2 * REACH) + columns.begin;
    float vote_weight = job->smoothness / (TXS_NEIGHBOURHOOD * TXS_NEIGHBOURHOOD);
    for (size_t k = 0; job->smoothness && k < map->count; k++)
        grid->kernels->vote(rows, (uint16_t)(k + 1), likelihoods + k * RUN, scales, vote_weight,
                            count, spare, best, labels);
    if (map->background) {
        for (size_t x = 0; x < count; x++)
            scales[x] = own_weight;
        if (job->smoothness)
            grid->kernels->vote(rows, 0, background, scales, vote_weight, count, spare, best,
                                labels);
        else
            for (size_t x = 0; x < count; x++)
                labels[x] = background[x] ? 0 : labels[x];
    }
    for (size_t x = 0; map->seed_labels && x < count; x++)
        labels[x] = map->seed_labels[first + x] ? map->seed_labels[first + x] : labels[x];
}

static void update_rows(void *argument, size_t index, size_t worker) {
    const update_job *job = argument;
    const txs_node_grid *grid = job->map->grid;
    txs_span rows = txs_task_span(index / job->runs_across, job->rows, grid->rows);
    for (size_t row = rows.begin; row < rows.end; row++)
        update_run(job, row, txs_task_span(index % job->runs_across, RUN, grid->columns),
                   txs_scratch_of(job->likelihoods, worker));
}

/* Nodes without coverage get a label that no region has, and so cast no vote. */
static void copy_labels(const txs_region_map *map, uint16_t *out) {
    const txs_node_grid *grid = map->grid;
    for (ptrdiff_t row = -REACH; row < (ptrdiff_t)grid->rows + REACH; row++) {
        size_t first = txs_mirror(row, grid->rows) * grid->columns, width = grid->columns;
        const uint16_t *labels = map->labels + first;
        const float *coverage = grid->coverage + first;
        for (size_t x = 0; x < width; x++)
            out[REACH + x] = labels[x] | (coverage[x] > 0.0f ? 0 : UINT16_MAX);
        for (size_t i = 0; i < REACH; i++) {
            out[i] = out[REACH];
            out[REACH + width + i] = out[REACH + width - 1];
        }
        out += width + 2 * REACH;
    }
}

static bool iterate(txs_call *call, txs_region_map *map, double smoothness, size_t iterations) {
    const txs_node_grid *grid = map->grid;
    size_t mark = txs_mark(call);
    update_job job = {
        map,
        (float)smoothness,
        TXS_NEW(call, uint16_t, (grid->rows + 2 * REACH) * (grid->columns + 2 * REACH)),
        txs_ceil_div(grid->columns, RUN),
        TASK_ROWS,
        txs_new_scratch(call, map->count * RUN, sizeof(float))};
    for (size_t i = 0; i < iterations && txs_ok(call); i++) {
        if (smoothness)
            copy_labels(map, job.before);
        txs_parallel(call, "classifying", job.runs_across * txs_ceil_div(grid->rows, job.rows),
                     update_rows, &job);
    }
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_classify(txs_call *call, txs_region_map *map) {
    return iterate(call, map, 0.0, 1);
}

bool txs_update(txs_call *call, txs_region_map *map, size_t iterations) {
    return iterate(call, map, map->settings->smoothness, iterations);
}

void txs_mark_interior(const txs_call *call, const txs_region_map *map, uint8_t *interior) {
    const txs_node_grid *grid = map->grid;
    size_t width = grid->columns;
    for (size_t y = 0; y < grid->rows; y++) {
        const uint16_t *row = map->labels + y * width;
        TXS_KERNELS(call, labels)
            ->mark_borders(y ? row - width : row, row, y + 1 < grid->rows ? row + width : row,
                           width, interior + y * width);
    }
    for (size_t i = 0; i < grid->count; i++)
        interior[i] = !interior[i] & (grid->coverage[i] > 0.0f);
}

typedef struct refit_job {
    txs_region_map *map;
    size_t starts[TEXSEG_MAX_REGIONS + 1];
    size_t *nodes; /* those to fit, region by region */
    txs_scratch sums;
} refit_job;

static void refit_region(void *argument, size_t k, size_t worker) {
    const refit_job *job = argument;
    const txs_node_grid *grid = job->map->grid;
    txs_region *region = &job->map->regions[k];
    size_t count = job->starts[k + 1] - job->starts[k], step = count / ENOUGH_NODES + 1;
    if (!count)
        return;
    float *restrict sums =
        memset(txs_scratch_of(job->sums, worker), 0, grid->length * sizeof(float));
    float total = 0.0f, scatter = 0.0f;
    for (size_t i = job->starts[k]; i < job->starts[k + 1]; i += step) {
        const float *histogram = txs_node(grid, job->nodes[i]),
                    weight = grid->coverage[job->nodes[i]];
        for (size_t bin = 0; bin < grid->length; bin++)
            sums[bin] += weight * histogram[bin];
        total += weight;
        scatter += weight * region->distances[job->nodes[i]];
    }
    for (size_t bin = 0; bin < grid->length; bin++)
        sums[bin] /= total;
    float move = txs_distance(grid, sums, region->feature);
    region->scatter = scatter / total;
    if (move > MIN_MOVE) {
        region->scatter = fmaxf(region->scatter - move, 0.0f); /* distances add, as variances do */
        memcpy(region->feature, sums, grid->length * sizeof(float));
        region->stale = true;
    }
}

bool txs_refit(txs_call *call, txs_region_map *map) {
    const txs_node_grid *grid = map->grid;
    size_t mark = txs_mark(call), areas[TEXSEG_MAX_REGIONS + 1] = {0},
           next[TEXSEG_MAX_REGIONS + 1] = {0};
    uint8_t *interior = TXS_NEW(call, uint8_t, grid->count);
    refit_job job = {.map = map,
                     .nodes = TXS_NEW(call, size_t, grid->count),
                     .sums = txs_new_scratch(call, grid->length, sizeof(float))};
    if (!txs_ok(call))
        return false;
    txs_mark_interior(call, map, interior);
    for (size_t i = 0; i < grid->count; i++) {
        areas[map->labels[i]] += grid->coverage[i] > 0.0f;
        next[map->labels[i]] += interior[i];
    }
    for (size_t k = 0; k < map->count; k++) {
        map->regions[k].area = areas[k + 1];
        map->regions[k].interior = next[k + 1];
        job.starts[k + 1] = job.starts[k] + next[k + 1];
        next[k + 1] = job.starts[k];
    }
    for (size_t i = 0; i < grid->count; i++)
        if (interior[i] && map->labels[i])
            job.nodes[next[map->labels[i]]++] = i;
    txs_parallel(call, "fitting regions", map->count, refit_region, &job);
    txs_release(call, mark);
    return txs_ok(call);
}

bool txs_fit_near_seeds(txs_call *call, txs_region_map *map) {
    const txs_node_grid *grid = map->grid;
    size_t reach = txs_max(grid->window / grid->stride, 2);
    for (size_t node = 0; node < grid->count; node++) {
        if (!map->seed_labels[node])
            continue;
        txs_span rows = txs_span_around(node / grid->columns, reach, grid->rows);
        txs_span columns = txs_span_around(node % grid->columns, reach, grid->columns);
        for (size_t y = rows.begin; y < rows.end; y++)
            for (size_t i = y * grid->columns + columns.begin; i < y * grid->columns + columns.end;
                 i++) {
                uint16_t held = map->labels[i], label = map->seed_labels[node];
                if (!held ||
                    map->regions[label - 1].distances[i] < map->regions[held - 1].distances[i])
                    map->labels[i] = label;
            }
    }
    return txs_refit(call, map) && txs_measure_distances(call, map);
}
