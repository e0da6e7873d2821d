/* Which of the chosen seeds are regions. The paper stops choosing at a fixed threshold, which no
 * one value suits. Here the image is classified, and then, in the spirit of its energy (equation
 * 2), a region goes if it has no interior, and two regions merge if their difference over their
 * area does not pay for the boundary between them.
 *
 * Cost: nodes x regions a round, and a round for each region that goes.
 */
#include <math.h>
#include <string.h>

#include "papers/histogram/regions.h"
#include "runtime/elementary.h"

enum { MIN_INTERIOR = 5, TINY_AREA = 9, ITERATIONS = 2 };

static void remove_region(txs_call *call, txs_region_map *map, size_t k) {
    txs_free(call, map->regions[k].feature);
    txs_free(call, map->regions[k].distances);
    memmove(map->regions + k, map->regions + k + 1, (--map->count - k) * sizeof(txs_region));
}

/* Removes the thinnest region if it is too thin, with any that are tiny. Returns whether it did. */
static bool drop_thin(txs_call *call, txs_region_map *map, size_t fewest) {
    for (size_t dropped = 0; map->count > fewest; dropped++) {
        const txs_region *regions = map->regions, *thinnest = regions;
        for (const txs_region *region = regions; region < regions + map->count; region++)
            if (region->interior < thinnest->interior ||
                (region->interior == thinnest->interior && region->area <= thinnest->area))
                thinnest = region;
        if (thinnest->interior >= MIN_INTERIOR || (dropped && thinnest->area > TINY_AREA))
            return dropped > 0;
        remove_region(call, map, (size_t)(thinnest - regions));
    }
    return true;
}

/* borders[a * (count + 1) + b]: how many sides part nodes of labels a and b, in that order. */
static void count_borders(const txs_region_map *map, size_t *borders) {
    const txs_node_grid *grid = map->grid;
    size_t pitch = map->count + 1;
    memset(borders, 0, pitch * pitch * sizeof *borders);
    for (size_t y = 0, i = 0; y < grid->rows; y++)
        for (size_t x = 0; x < grid->columns; x++, i++) {
            size_t others[2] = {i - (x > 0), y ? i - grid->columns : i};
            for (size_t k = 0; k < 2; k++)
                if (map->labels[i] != map->labels[others[k]] && grid->support[i] &&
                    grid->support[others[k]])
                    borders[map->labels[i] * pitch + map->labels[others[k]]]++;
        }
}

/* The log of what a difference over an area gains against its border, both measured in windows. The
 * exponents are a logistic regression's on Brodatz mosaics. */
static double worth(double distance, double area, double border) {
    return 0.35 * txs_log(distance) + txs_log(area) - 0.77 * txs_log(border + 1.4) - 0.05;
}

/* How well two regions deserve to stay apart; below 0 they merge. */
static double distinctness(const txs_node_grid *grid, const txs_region *a, const txs_region *b,
                           size_t sides) {
    double distance = txs_distance(grid, a->feature, b->feature) + 1e-9;
    double contrast = txs_log(distance / (a->scatter + b->scatter + 0.01));
    double node = (double)grid->stride / (double)grid->window, border = (double)sides * node;
    double area =
        2.0 / (1.0 / ((double)a->area + 1.0) + 1.0 / ((double)b->area + 1.0)) * node * node;
    /* Over a large area even drift is worth a border, so area counts in full only with contrast. */
    double counted = fmin(1.0, 16.0 / area);
    double value = fmax(worth(distance, counted * area, counted * border),
                        fmin(worth(distance, area, border), contrast - 0.2));
    /* Whatever the shapes, a difference far beyond the scatter is real, and one well within it is
     * not.
     */
    return fmin(fmax(value, contrast - 2.5), contrast + 1.2);
}

/* Merges the least distinct pair if it should go. Returns whether it did. */
static bool merge_pair(txs_call *call, txs_region_map *map, size_t *borders) {
    const txs_node_grid *grid = map->grid;
    txs_region *regions = map->regions;
    size_t pitch = map->count + 1, kept = 0, gone = 0;
    count_borders(map, borders);
    double least = map->settings->n_classes ? INFINITY : 0.0;
    for (size_t i = 0; i < map->count; i++)
        for (size_t j = 0; j < i; j++) {
            size_t border = borders[(i + 1) * pitch + j + 1] + borders[(j + 1) * pitch + i + 1];
            double value = distinctness(grid, &regions[i], &regions[j], border);
            if (value < least)
                least = value, kept = j, gone = i;
        }
    if (!gone)
        return false;
    float share =
        (float)regions[gone].interior / (float)(regions[gone].interior + regions[kept].interior);
    for (size_t k = 0; k < grid->length; k++)
        regions[kept].feature[k] += share * (regions[gone].feature[k] - regions[kept].feature[k]);
    regions[kept].stale = true;
    remove_region(call, map, gone);
    return true;
}

bool txs_keep_distinct(txs_call *call, txs_region_map *map) {
    size_t fewest = txs_max(map->settings->n_classes, 1);
    size_t *borders = TXS_NEW(call, size_t, (map->count + 1) * (map->count + 1));
    for (bool settled = false, first = true; !settled; first = false) {
        if (!txs_ok(call) || !txs_classify(call, map) || !txs_update(call, map, ITERATIONS) ||
            !txs_refit(call, map))
            return false;
        /* Single windows are poor features, so nothing is judged before they have been refitted. */
        settled = !first && (map->count <= fewest ||
                             !(drop_thin(call, map, fewest) || merge_pair(call, map, borders)));
        txs_measure_distances(call, map);
    }
    txs_free(call, borders);
    return txs_ok(call);
}
