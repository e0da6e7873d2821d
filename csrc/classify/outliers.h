/* Cells that are unlike their class, for `reject_unknown` with a model of format 1. */
#ifndef TXS_CLASSIFY_OUTLIERS_H
#define TXS_CLASSIFY_OUTLIERS_H

#include "classify/training_set.h"

/* Allocates a grid whose first column is 1 for an outlier, and else 0. */
bool txs_find_outliers(txs_call *call, const txs_gaussians *gaussians, const txs_features *features,
                       const txs_label_map *classes, txs_cells *outliers);

#endif
