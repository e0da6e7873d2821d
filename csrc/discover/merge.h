/* From points to classes. */
#ifndef TXS_DISCOVER_MERGE_H
#define TXS_DISCOVER_MERGE_H

#include "discover/edges.h"

typedef struct txs_merge_settings {
    size_t min_classes, most; /* classes */
    size_t ids;               /* how many the marks hold */
    float smoothness;
    float merge_bias; /* added to the log odds of every pair */
    /* If set, it is shown each round's pairs and may change their odds. Fitting uses it. */
    void (*callback)(void *user, const txs_label_map *map, txs_edges *edges);
    void *user;
} txs_merge_settings;

/* Fills the partition's labels and count. At least `min_classes` cells must count. */
bool txs_merge_regions(txs_call *call, const txs_descriptors *descriptors,
                       const txs_merge_settings *merging, txs_label_map *map);

#endif
