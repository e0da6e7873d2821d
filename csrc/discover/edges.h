/* The edges of the region graph: pairs of regions that might be one class. */
#ifndef TXS_DISCOVER_EDGES_H
#define TXS_DISCOVER_EDGES_H

#include "discover/regions.h"

typedef struct txs_edge {
    uint32_t small, large; /* labels */
    float logit;           /* the log odds that they are one class */
} txs_edge;

typedef struct txs_edges {
    size_t count;
    txs_edge *list;
    float *inputs; /* [count][TXS_MERGE_INPUTS], as the merge network saw them */
} txs_edges;

/* Lists the regions that touch, and for each a few alike that do not. Regions of different ids are
 * never paired. */
bool txs_score_edges(txs_call *call, const txs_network *network, const txs_descriptors *descriptors,
                     const txs_label_map *map, const txs_regions *regions, txs_edges *edges);

#endif
