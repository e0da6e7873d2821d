/* From descriptors of cells to classes. */
#ifndef TXS_DISCOVER_MERGE_H
#define TXS_DISCOVER_MERGE_H

#include "discover/edges.h"

/* Is shown each round's regions and edges, and may change the edges' logits. Training uses it. */
typedef void txs_edges_callback(void *user, const txs_label_map *map, txs_edges *edges);

typedef struct txs_merge_settings {
    const txs_network *embedding_network, *merge_network;
    size_t min_classes, max_classes;
    size_t seed_classes; /* how many the seeds hold, or 0 */
    float smoothness;
    float merge_bias;             /* added to the logit of every edge */
    txs_edges_callback *callback; /* may be NULL */
    void *user;
} txs_merge_settings;

/* Fills the map's labels and count. At least `min_classes` cells must count. */
bool txs_merge_regions(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, txs_label_map *map);

#endif
