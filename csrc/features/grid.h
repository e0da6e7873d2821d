/* Feature grids of any step and layout, and their values at pixels. texseg.h defines the struct. */
#ifndef TXS_FEATURES_GRID_H
#define TXS_FEATURES_GRID_H

#include "features/cells.h"

typedef texseg_feature_grid txs_grid;

enum { TXS_Z, TXS_Y, TXS_X }; /* the axes */

static inline ptrdiff_t txs_node_offset(const txs_grid *grid, size_t y, size_t x) {
    return (ptrdiff_t)y * grid->strides[TXS_Y] + (ptrdiff_t)x * grid->strides[TXS_X];
}

/* The l of a grid whose step is 2^l. */
static inline size_t txs_grid_level(const txs_grid *grid) {
    size_t level = 0;
    while ((size_t)grid->step[TXS_X] >> level > 1)
        level++;
    return level;
}

/* The two nodes about a place along one axis, and the linear weight of the second. */
typedef struct txs_bracket {
    size_t before, after;
    float share;
} txs_bracket;

/* For node `index` of a level that is `shift` levels finer than one of `size` nodes. Beyond the
 * outer nodes' centres, both are the outer node. */
static inline txs_bracket txs_bracket_of(ptrdiff_t index, size_t shift, size_t size) {
    ptrdiff_t span = (ptrdiff_t)2 << shift,
              position = 2 * index + 1 - span / 2; /* in half fine nodes */
    size_t before = position < 0 ? 0 : (size_t)position >> (shift + 1);
    if (position <= 0 || before + 1 >= size)
        return (txs_bracket){txs_min(before, size - 1), txs_min(before, size - 1), 0.0f};
    float share = (float)(position & (span - 1)) / (float)span;
    return (txs_bracket){before, before + (share > 0.0f), share};
}

/* The first `n_features` columns of cells that are `side` pixels wide. It has no names. */
txs_grid txs_grid_of_cells(const txs_cells *cells, size_t n_features, size_t side);

/* How many floats of work space txs_interpolate_row needs. */
static inline size_t txs_interpolation_floats(const txs_grid *grid) {
    return txs_product(grid->shape[TXS_X], grid->n_features + 1);
}

/* Interpolates a grid at the first `width` pixels of a row: feature f of pixel x goes to
 * out[x * pixel_stride + f]. */
void txs_interpolate_row(const txs_grid *grid, size_t z, size_t y, size_t width, float *work,
                         size_t pixel_stride, float *out);

#endif
