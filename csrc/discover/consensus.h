/* What several mergings of the same cells agree on. */
#ifndef TXS_DISCOVER_CONSENSUS_H
#define TXS_DISCOVER_CONSENSUS_H

#include "discover/regions.h"

/* Fills the labels and count of `map`. Writes the share of cells about which no voter differs. */
bool txs_find_consensus(txs_call *call, const txs_label_map *voters, size_t count,
                        txs_label_map *map, float *unanimous);

#endif
