/* Seeds grow into the regions that they lie in. */
#ifndef TXS_DISCOVER_GROWTH_H
#define TXS_DISCOVER_GROWTH_H

#include "discover/merge.h"

/* Allocates each cell's seed label. It is 0 in a region that holds no seed and merges with none
 * that does. */
bool txs_grow_seeds(txs_call *call, const txs_cells *cells, size_t channels,
                    const uint16_t *seed_labels, const txs_merge_settings *settings,
                    txs_label_map *classes);

#endif
