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

enum {
    TXS_CELLS_PER_REGION = 28, /* of the usual oversegmentation: enough for a steady mean */
    TXS_REGIONS_PER_CLASS = 2  /* at least, so that some choice is left to the merging */
};

/* Fills the map's labels and count with an oversegmentation. At least
 * `min_classes` cells must count. */
bool txs_start_merging(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *settings, size_t cells_per_region,
                       txs_label_map *map);

typedef struct txs_round {
    bool merged; /* whether it merged any */
    float logit; /* the highest, or 0 if no edge was scored */
    float doubt; /* the share of the cells that it is expected to have put in the wrong class */
} txs_round;

txs_round txs_merge_round(txs_call *call, const txs_descriptors *descriptors,
                          const txs_merge_settings *settings, txs_label_map *map);

/* Runs rounds until none merges. */
bool txs_finish_merging(txs_call *call, const txs_descriptors *descriptors,
                        const txs_merge_settings *settings, txs_label_map *map);

/* The sample weight under which a region is a sliver, among so many cells. */
float txs_sliver_size(size_t cells);

/* Whether so many cells are merged from regions of the usual size, so that none is overlooked. */
bool txs_merges_in_detail(size_t cells);

#endif
