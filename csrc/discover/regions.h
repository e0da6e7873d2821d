/* Cells sorted into regions, and what is known of each region. A region need not be connected. */
#ifndef TXS_DISCOVER_REGIONS_H
#define TXS_DISCOVER_REGIONS_H

#include "discover/descriptors.h"
#include "features/label_map.h"
#include "linalg/lda.h"

enum { TXS_MAX_REGIONS = 1200 }; /* the first regions of the largest atlas, and some spare */

/* Whether two regions hold different ids, and so may never be one. `ids` may be NULL. */
static inline bool txs_ids_clash(const uint16_t *ids, size_t a, size_t b) {
    return ids && ids[a] && ids[b] && ids[a] != ids[b];
}

/* Rows are indexed by label. */
typedef struct txs_regions {
    float *weights; /* of each cell, times its sample weight */
    float *sizes;   /* in cells, unweighted */
    float *totals;  /* of the weights */
    float *means, *whiten;
    txs_discriminant discriminant;
} txs_regions;

/* Measures the regions of any cells on the label map's grid. The covariance within regions is that
 * of `scatter_rows`, which are the cells' rows or a blur of them; if it is NULL, `regions` keeps
 * the one that it has. */
bool txs_fit_regions(txs_call *call, const txs_cells *cells, const float *scatter_rows,
                     const txs_label_map *map, txs_regions *regions);

/* Gives each region the label of its root in `parents`, and numbers those that occur from 1. */
bool txs_renumber(txs_call *call, txs_label_map *map, uint32_t *parents);

/* Lets cells at a border join the neighbour that suits them best. No region is emptied while there
 * are `min_classes` or fewer. */
bool txs_run_icm(txs_call *call, const txs_cells *cells, const txs_regions *regions,
                 float smoothness, size_t sweeps, size_t min_classes, txs_label_map *map);

/* Splits the cells into about `target` regions, each of like descriptors and of at most one id. */
bool txs_oversegment(txs_call *call, const txs_descriptors *descriptors, size_t target,
                     txs_label_map *map);

#endif
