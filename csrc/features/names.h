/* The names of features. They are written only when a caller asks for the features themselves. */
#ifndef TXS_FEATURES_NAMES_H
#define TXS_FEATURES_NAMES_H

#include "features/grid.h"

enum { TXS_NAME_SIZE = 80 }; /* bytes, with the closing 0 */

/* Writes the name of one feature of a grid. */
typedef void txs_namer(const txs_preprocessing *preprocessing, const txs_grid *grid, size_t feature,
                       char *name);

txs_namer txs_name_cell_feature, txs_name_near_context, txs_name_far_context,
    txs_name_pixel_feature, txs_name_band;

#endif
