/* Feature grids of any step and layout, and their values at pixels. texseg.h defines the struct. */
#ifndef TXS_FEATURES_GRID_H
#define TXS_FEATURES_GRID_H

#include "features/cells.h"

typedef texseg_feature_grid txs_grid;

enum { TXS_Z, TXS_Y, TXS_X }; /* the axes */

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
