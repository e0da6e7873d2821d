/* Context features: some features of each cell, averaged over its surroundings. */
#ifndef TXS_FEATURES_CONTEXT_H
#define TXS_FEATURES_CONTEXT_H

#include "features/cells.h"

enum { TXS_CONTEXT_FEATURES = 24 }; /* columns of a context grid; one channel leaves 4 at zero */

/* Lists which of a cell's features are averaged. Returns how many. */
size_t txs_list_context(size_t channels, size_t chosen[TXS_CONTEXT_FEATURES]);

/* Allocates the near context, over 3 x 3 cells, and the far one, over 13 x 13. They share the
 * cells' weights. */
bool txs_extract_context(txs_call *call, const txs_cells *cells, size_t channels,
                         txs_cells context[2]);

#endif
