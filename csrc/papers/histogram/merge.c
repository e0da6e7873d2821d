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

enum {
    MIN_INTERIOR = 5, /* nodes; a region with fewer is only the border between two others */
    TINY_AREA = 9,    /* nodes; regions so small are all dropped in one round, which saves rounds */
    ITERATIONS = 2    /* of equation 3 in a round */
};

/* A logistic regression on Brodatz mosaics, of whether two regions differ. Its inputs are the logs
 * of their distance, their area and their border, the last two in windows. Area weighs 1. */
#define DISTANCE_WEIGHT 0.35
#define BORDER_WEIGHT 0.77
#define BORDER_FLOOR 1.4
#define BIAS 0.05

#define MAX_AREA 16.0 /* windows that count without contrast */
/* Contrast is the log of two regions' distance over their scatter. */
#define SOME_CONTRAST 0.2 /* above it, all the area counts */
#define SURE_CONTRAST 2.5 /* above it, they stay apart */
#define NO_CONTRAST -1.2  /* below it, they merge */
#define MIN_DISTANCE 1e-9 /* χ², so that it has a log */

static void remove_region(txs_call *call, txs_region_map *map, size_t k) {
    txs_free(call, map->regions[k].feature);
    txs_free(call, map->regions[k].distances);
    memmove(map->regions + k, map->regions + k + 1, (--map->count - k) * sizeof(txs_region));
}

/* Removes the thinnest region if it is too thin, with any that are tiny. Returns whether it did. */
static bool drop_thin(txs_call *call, txs_region_map *map, size_t min_regions) {
    for (size_t dropped = 0; map->count > min_regions; dropped++) {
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
                if (map->labels[i] != map->labels[others[k]] && grid->coverage[i] &&
                    grid->coverage[others[k]])
                    borders[map->labels[i] * pitch + map->labels[others[k]]]++;
        }
}

/* The log of what a difference over an area gains, against what its border costs. */
static double log_gain(double distance, double area, double border) {
    return DISTANCE_WEIGHT * txs_log(distance) + txs_log(area) -
           BORDER_WEIGHT * txs_log(border + BORDER_FLOOR) - BIAS;
}

/* How well two regions deserve to stay apart; below 0 they merge. */
static double distinctness(const txs_node_grid *grid, const txs_region *a, const txs_region *b,
                           size_t sides) {
    double distance = txs_distance(grid, a->feature, b->feature) + MIN_DISTANCE;
    double contrast = txs_log(distance / (a->scatter + b->scatter + TXS_SCATTER_FLOOR));
    double node = (double)grid->stride / (double)grid->window, border = (double)sides * node;
    double area =
        2.0 / (1.0 / ((double)a->area + 1.0) + 1.0 / ((double)b->area + 1.0)) * node * node;
    /* Over a large area even drift is worth a border, so area counts in full only with contrast.
     */
    double counted = fmin(1.0, MAX_AREA / area);
    double value = fmax(log_gain(distance, counted * area, counted * border),
                        fmin(log_gain(distance, area, border), contrast - SOME_CONTRAST));
    /* Whatever the shapes, a difference far beyond the scatter is real, and a slight one is not. */
    return fmin(fmax(value, contrast - SURE_CONTRAST), contrast - NO_CONTRAST);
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
    size_t min_regions = txs_max(map->settings->n_classes, 1);
    size_t *borders = TXS_NEW(call, size_t, (map->count + 1) * (map->count + 1));
    for (bool settled = false, first = true; !settled; first = false) {
        if (!txs_ok(call) || !txs_classify(call, map) || !txs_update(call, map, ITERATIONS) ||
            !txs_refit(call, map))
            return false;
        /* Single windows are poor features, so nothing is judged before they have been refitted. */
        settled = !first && (map->count <= min_regions || !(drop_thin(call, map, min_regions) ||
                                                            merge_pair(call, map, borders)));
        txs_measure_distances(call, map);
    }
    txs_free(call, borders);
    return txs_ok(call);
}
