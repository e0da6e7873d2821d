/* The pairs of regions that might be one class, and the evidence on each. */
#ifndef TXS_PAIRS_H
#define TXS_PAIRS_H

#include "texture/partition.h"

typedef struct txs_pair {
    uint32_t small, large; /* labels */
    float odds;            /* the log odds that they are one class */
} txs_pair;

typedef struct txs_pairs {
    size_t count;
    txs_pair *list;
    float *inputs; /* [count][TXS_PAIR_INPUTS], as the merge network saw them */
} txs_pairs;

/* Lists the regions that touch, and for each a few alike that do not. Regions of different ids are
 * never paired. */
bool txs_judge_pairs(txs_call *call, const txs_cell_points *points, const txs_partition *partition,
                     const txs_regions *regions, txs_pairs *pairs);

#endif
