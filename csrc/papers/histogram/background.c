/* The background: what fits no region (Liu, Wang and Srivastava 2001, section 2).
 *
 * A region's threshold is the first trough after the first peak in the histogram of its nodes'
 * distances. Nodes within it are the region's core, which grows into neighbours within λ_B times
 * the threshold. A window across a boundary fits neither side, so background thinner than a window
 * is given back to the regions.
 *
 * Cost: linear in nodes.
 */
#include <math.h>
#include <string.h>

#include "papers/histogram/regions.h"

/* The histogram is of the root of the distance, which gives peaks of like width. */
enum { LEVELS = 96, SMOOTHINGS = 4 };               /* bins, and passes of [1 2 1] / 4 over them */
static const float LEVELS_PER_ROOT = LEVELS / 1.5f; /* the root is at most √2 */

#define CHANCE_DISTANCE 21.0f /* χ² times pixels, since sampling noise falls as 1 / pixels */
#define MIN_COVERAGE 1e-6f    /* added to a coverage that divides */
/* The peak must hold more nodes than the seed's own. The counts must then fall to a share of it,
 * and rise again by more than a ripple: a ratio, and some nodes. */
#define MIN_PEAK 2.0f
#define MIN_FALL 0.8f
#define MIN_RISE 1.1f
#define MIN_RISE_NODES 0.2f
#define DEEP_RATIO 2.0f    /* of the lower of two peaks to the trough between them */
#define MIN_THRESHOLD 0.6  /* of the distance by chance, so that a flat region has a core */
#define SEEDED_MARGIN 0.06 /* χ² by which a seeded region's threshold may pass its scatter */
#define DEEP_BASE 0.4      /* of a deep trough, so that the default growth stops near it */

/* About the distance by which a full window of a fine texture strays by chance. */
static float chance(const txs_node_grid *grid) {
    return CHANCE_DISTANCE / (float)(grid->window * grid->window);
}

/* A node's distance, less what a window that is cut short gains by chance. */
static float misfit(const txs_region_map *map, size_t k, size_t node) {
    const txs_node_grid *grid = map->grid;
    float excess = chance(grid) * (1.0f / (grid->coverage[node] + MIN_COVERAGE) - 1.0f);
    float distance = map->regions[k].distances[node];
    return distance > excess ? distance - excess : 0.0f;
}

static void smooth(float *counts) {
    for (int pass = 0; pass < SMOOTHINGS; pass++)
        for (float before = counts[0], *count = counts; count < counts + LEVELS; count++) {
            float own = *count;
            *count = 0.25f * (before + 2.0f * own + count[count + 1 < counts + LEVELS]);
            before = own;
        }
}

/* Returns the trough's distance, and whether it lies deep between the peak and a later one. */
static double first_trough(const float *counts, bool *deep) {
    size_t peak = 0, trough = 0;
    for (size_t level = 1; level < LEVELS; level++) {
        bool fallen = counts[peak] >= MIN_PEAK && counts[trough] < MIN_FALL * counts[peak];
        if (fallen &&
            (counts[level] > MIN_RISE * counts[trough] + MIN_RISE_NODES || counts[trough] == 0.0f))
            break;
        if (counts[level] > counts[peak])
            peak = trough = level;
        else if (counts[level] < counts[trough])
            trough = level;
    }
    *deep = false;
    for (size_t level = trough; level < LEVELS; level++)
        *deep |= DEEP_RATIO * counts[trough] < fminf(counts[level], counts[peak]);
    double root = ((double)trough + 1.0) / LEVELS_PER_ROOT;
    return root * root;
}

static void set_threshold(const txs_region_map *map, float *counts, txs_region *region) {
    bool deep;
    smooth(counts);
    double trough = fmax(first_trough(counts, &deep), MIN_THRESHOLD * chance(map->grid));
    /* In a photograph, a seed's object is often only a shoulder on the image's peak. */
    double max_threshold =
        map->seed_labels ? region->scatter + SEEDED_MARGIN + chance(map->grid) : INFINITY;
    region->about.threshold = fmin(trough, max_threshold);
    /* Beyond a deep trough lies another texture, which growth should not flood. */
    double base = deep ? fmin(DEEP_BASE * trough, max_threshold) : region->about.threshold;
    region->reach = (float)fmax(map->settings->growth * base, region->about.threshold);
}

bool txs_find_thresholds(txs_call *call, txs_region_map *map) {
    float *counts = TXS_ZEROS(call, float, map->count *LEVELS);
    if (!counts)
        return false;
    for (size_t node = 0; node < map->grid->count; node++) {
        size_t k = map->labels[node] - 1u;
        if (map->labels[node])
            counts[k * LEVELS + txs_min((size_t)(sqrtf(misfit(map, k, node)) * LEVELS_PER_ROOT),
                                        LEVELS - 1)] += map->grid->coverage[node];
    }
    for (size_t k = 0; k < map->count; k++)
        set_threshold(map, counts + k * LEVELS, &map->regions[k]);
    txs_free(call, counts);
    return true;
}

void txs_keep_cores(txs_region_map *map) {
    for (size_t node = 0; node < map->grid->count; node++) {
        size_t k = map->labels[node] - 1u;
        if (map->labels[node] && !(map->seed_labels && map->seed_labels[node]) &&
            (misfit(map, k, node) > map->regions[k].about.threshold || !map->grid->coverage[node]))
            map->labels[node] = 0;
    }
}

/* Breadth first, so that two regions meet halfway. */
static void grow(txs_region_map *map, size_t *queue) {
    const txs_node_grid *grid = map->grid;
    size_t end = 0;
    for (size_t node = 0; node < grid->count; node++)
        if (map->labels[node])
            queue[end++] = node;
    for (size_t next = 0; next < end; next++) {
        size_t node = queue[next], column = node % grid->columns, k = map->labels[node] - 1u;
        size_t around[4] = {node - (column > 0), node + (column + 1 < grid->columns),
                            node - grid->columns, node + grid->columns};
        for (size_t i = 0; i < 4; i++)
            if (around[i] < grid->count && !map->labels[around[i]] && grid->coverage[around[i]] &&
                misfit(map, k, around[i]) < map->regions[k].limit) {
                map->labels[around[i]] = map->labels[node];
                queue[end++] = around[i];
            }
    }
}

/* Sets each flag to `value` if any within `reach` rows and columns has it. */
static void dilate_flags(const txs_node_grid *grid, uint8_t *flags, uint8_t *spare, size_t reach,
                         uint8_t value) {
    for (int down = 0; down < 2; down++) {
        memcpy(spare, flags, grid->count);
        for (size_t y = 0, node = 0; y < grid->rows; y++)
            for (size_t x = 0; x < grid->columns; x++, node++) {
                txs_span near = down ? txs_span_around(y, reach, grid->rows)
                                     : txs_span_around(x, reach, grid->columns);
                for (size_t i = near.begin; flags[node] != value && i < near.end; i++)
                    flags[node] = spare[down ? i * grid->columns + x : y * grid->columns + i];
            }
    }
}

bool txs_grow_cores(txs_call *call, txs_region_map *map) {
    const txs_node_grid *grid = map->grid;
    uint8_t *background = TXS_NEW(call, uint8_t, grid->count);
    size_t *queue = TXS_NEW(call, size_t, grid->count);
    if (!txs_ok(call))
        return false;
    for (txs_region *region = map->regions; region < map->regions + map->count; region++)
        region->limit = region->reach;
    txs_keep_cores(map);
    grow(map, queue);

    /* An opening keeps the background only where a window-sized square fits in it. */
    for (size_t node = 0; node < grid->count; node++)
        background[node] = !map->labels[node] && grid->coverage[node];
    size_t reach = txs_ceil_div(grid->window, 2 * grid->stride);
    dilate_flags(grid, background, (uint8_t *)queue, reach, 0);
    dilate_flags(grid, background, (uint8_t *)queue, reach, 1);
    map->background = background;
    txs_free(call, queue);
    return txs_classify(call, map);
}
