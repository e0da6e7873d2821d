/* The caller's extra features: one checked grid for each image or slice. */
#ifndef TXS_EXTRA_SUPPLY_H
#define TXS_EXTRA_SUPPLY_H

#include "features/grid.h"

enum { TXS_MAX_EXTRA_GRID = 4096, TXS_MAX_EXTRA_HALO = 65536 };

static inline bool txs_has_extra(const texseg_extra_features *extra) {
    return extra->grids || extra->supply;
}

/* Checks and copies the caller's struct and its recipe. NULL gives one that has no features. */
bool txs_read_extra(txs_call *call, const texseg_extra_features *given,
                    texseg_extra_features *extra);

/* Sets source->extra to the grid of slice z of an image, which has `n_features` unless that is 0.
 * Its weights are allocated: the share of each node's pixels that count. Its values are the
 * caller's, and last until the next fetch. A source in which no pixel counts gets none. */
bool txs_fetch_extra(txs_call *call, const texseg_extra_features *extra, size_t image, size_t z,
                     size_t n_features, txs_source *source);

/* Replaces the values of source->extra, if it has any, by a copy. */
bool txs_copy_extra(txs_call *call, txs_source *source);

static inline size_t txs_node_count(const txs_grid *grid) {
    return grid->shape[TXS_Y] * grid->shape[TXS_X];
}

/* Along one axis, the node that holds a pixel's centre. */
static inline size_t txs_node_of(const txs_grid *grid, size_t axis, size_t pixel) {
    double node = ((double)pixel + 0.5) / grid->step[axis];
    return node < (double)grid->shape[axis] ? (size_t)node : grid->shape[axis] - 1;
}

/* Adds weight x the features of a node to row[n_features]. */
void txs_add_node(const txs_grid *grid, size_t node, float weight, float *row);

/* Packed values[nodes][count] at the nodes of a grid, with its weights. */
txs_grid txs_grid_like(const txs_grid *grid, const float *values, size_t count);

/* Writes the nodes about one, itself included, and their shares in a binomial mean over those that
 * count. Returns how many there are. */
size_t txs_nodes_about(const txs_grid *grid, size_t node, size_t nodes[9], float shares[9]);

#endif
