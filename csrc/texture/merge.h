/* From points to classes. */
#ifndef TXS_MERGE_H
#define TXS_MERGE_H

#include "texture/pairs.h"

typedef struct txs_merging {
    size_t fewest, most; /* classes */
    size_t ids;          /* how many the marks hold */
    float smoothness;
    float leniency; /* added to the log odds of every pair */
    /* If set, it is shown each round's pairs and may change their odds. Fitting uses it. */
    void (*watch)(void *user, const txs_partition *partition, txs_pairs *pairs);
    void *user;
} txs_merging;

/* Fills the partition's labels and count. At least `fewest` cells must count. */
bool txs_merge_regions(txs_call *call, const txs_cell_points *points, const txs_merging *merging,
                       txs_partition *partition);

#endif
