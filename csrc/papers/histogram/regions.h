/* The stages of the spectral histogram method. Regions are found on a grid of nodes about a quarter
 * of a window apart, since histograms change little over less, and then brought to the pixels. */
#ifndef TXS_HISTOGRAM_REGIONS_H
#define TXS_HISTOGRAM_REGIONS_H

#include "labels/labels.h"
#include "papers/histogram/features.h"

/* ---- grid.c ---- */

/* Node (i, j) stands for the stride x stride pixels from (i * stride, j * stride). */
typedef struct txs_node_grid {
    const txs_histogram_kernels *kernels;
    size_t window, stride, rows, columns, count;
    size_t n_filters, length; /* of a node's histogram, padded */
    float *histograms;
    float *coverage; /* the pixels that count in a node's window, over the most in any */
} txs_node_grid;

bool txs_make_grid(txs_call *call, const texseg_codes *codes, size_t window, size_t stride,
                   txs_node_grid *grid);

static inline const float *txs_node(const txs_node_grid *grid, size_t node) {
    return grid->histograms + node * grid->length;
}
static inline float txs_distance(const txs_node_grid *grid, const float *a, const float *b) {
    float distance;
    grid->kernels->chi_squared(a, grid->length, 1, b, 1.0f / (float)grid->n_filters, &distance);
    return distance;
}

#define TXS_SCATTER_FLOOR 0.01 /* χ², added to a region's scatter, which is 0 if it is flat */

typedef struct txs_region {
    texseg_region about;
    float *feature, *distances; /* its histogram, and each node's distance from that */
    bool stale;                 /* the feature has changed since the distances were measured */
    size_t area, interior;      /* in nodes */
    float scatter;              /* the mean distance of its nodes */
    float reach;                /* how far it may grow into the background */
    float limit;                /* where it becomes improbable: its reach, once it has grown */
} txs_region;

/* Region k has the label k + 1. */
typedef struct txs_region_map {
    const txs_node_grid *grid;
    const texseg_histogram_settings *settings;
    size_t count;
    txs_region regions[TEXSEG_MAX_REGIONS];
    const uint16_t *label_of_id; /* NULL without seeds */
    /* Per node. */
    uint16_t *labels;
    uint16_t *seed_labels; /* the label that seeds give it, or 0; NULL without seeds */
    uint8_t *background;   /* whether it fits no region; NULL until that is known */
    float *certainty;      /* by how much its likeliest region leads, 0 to 1 */
} txs_region_map;

/* Adds a region with an all-zero feature. Returns NULL on failure. */
txs_region *txs_add_region(txs_call *call, txs_region_map *map, texseg_region about);
/* Brings the stale regions' distances up to date. */
bool txs_measure_distances(txs_call *call, txs_region_map *map);

/* ---- seeds.c: the first regions ---- */

bool txs_take_seeds(txs_call *call, const txs_source *source, const uint16_t *seeds,
                    txs_region_map *map);
bool txs_choose_seeds(txs_call *call, const texseg_codes *codes, txs_region_map *map);

/* ---- classify.c, merge.c, background.c: the nodes' labels ---- */

/* Gives each node its nearest region. */
bool txs_classify(txs_call *call, txs_region_map *map);
/* Applies equation 3 to all nodes at once, so many times. */
bool txs_update(txs_call *call, txs_region_map *map, size_t iterations);
/* Measures each region and takes its feature afresh from its interior. */
bool txs_refit(txs_call *call, txs_region_map *map);
/* Takes seeded regions' features and scatter from the nodes about a window round their seeds. */
bool txs_fit_near_seeds(txs_call *call, txs_region_map *map);
/* Marks the nodes with coverage whose eight neighbours have their label. */
void txs_mark_interior(const txs_call *call, const txs_region_map *map, uint8_t *interior);

/* Drops and merges regions until those left are distinct, or as many as wanted. */
bool txs_keep_distinct(txs_call *call, txs_region_map *map);

bool txs_find_thresholds(txs_call *call, txs_region_map *map);
/* Clears the labels of nodes past their region's threshold. */
void txs_keep_cores(txs_region_map *map);
/* Keeps the cores, grows them, and marks the rest as background. */
bool txs_grow_cores(txs_call *call, txs_region_map *map);

/* ---- localize.c, energy.c: the pixels ---- */

bool txs_localize(txs_call *call, const txs_source *source, const txs_region_map *map,
                  uint16_t *labels);
/* Writes histograms[count][n_filters][bins] and the report's sums. Changes the features. */
bool txs_measure_energy(txs_call *call, const texseg_codes *codes, txs_region_map *map,
                        const uint16_t *labels, double *histograms,
                        texseg_histogram_report *report);

#endif
