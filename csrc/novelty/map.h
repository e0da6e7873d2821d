/* The map of novelty: how unlike the training data each place is. Above 1 is beyond it. */
#ifndef TXS_NOVELTY_MAP_H
#define TXS_NOVELTY_MAP_H

#include "novelty/familiar.h"

/* Allocates the novelty of each cell, as txs_new_map does. `classes` are those predicted. */
bool txs_map_novelty(txs_call *call, const txs_familiar *familiar, const txs_features *features,
                     const txs_label_map *classes, txs_cells *map);

/* Interpolates the map into the outputs' novelty, if they have one. If `reject`, pixels above 1 get
 * a label and a confidence of 0. It needs none of the features' values. `extra` is the novelty of
 * the extra features, which joins in if it has values. */
bool txs_write_novelty(txs_call *call, const txs_features *features, const txs_cells *map,
                       const txs_grid *extra, bool reject, const texseg_outputs *outputs);

#endif
