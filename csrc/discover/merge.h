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
    bool splitting;               /* whether more classes are asked for than there seem to be */
    float merge_bias;             /* added to the logit of every edge */
    txs_edges_callback *callback; /* may be NULL */
    void *user;
} txs_merge_settings;

/* Fills the map's labels and count. At least `min_classes` cells must count. */
bool txs_merge_regions(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, txs_label_map *map);

enum { TXS_MAX_ROUNDS = 32 }; /* that a hierarchy keeps */

/* The merging of some cells with no count given, from which any count can be reached again. */
typedef struct txs_hierarchy {
    size_t rounds;
    txs_label_map before[TXS_MAX_ROUNDS]; /* the regions before each round */
    txs_label_map found;
    /* The highest logit in the last round that merged any, and in the one after; 0 for none. */
    float last_logit, next_logit;
} txs_hierarchy;

/* Both allocate the labels of their maps. */
bool txs_build_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                         const txs_merge_settings *settings, txs_hierarchy *hierarchy);
bool txs_cut_hierarchy(txs_call *call, const txs_descriptors *descriptors,
                       const txs_hierarchy *hierarchy, const txs_merge_settings *settings,
                       txs_label_map *map);

/* Whether so many cells are merged from regions of the usual size, so that none is overlooked. */
bool txs_merges_in_detail(size_t cells);

#endif
