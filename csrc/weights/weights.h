/* The three fitted networks. benchmarks/fitting makes their weights, and must agree on sizes. */
#ifndef TXS_WEIGHTS_WEIGHTS_H
#define TXS_WEIGHTS_WEIGHTS_H

#include "nn/network.h"

enum {
    TXS_EMBEDDING_INPUTS = 96, /* a cell's features, for three channels */
    TXS_EMBEDDING_OUTPUTS = 16,
    TXS_MERGE_INPUTS = 72,
    TXS_BORDER_INPUTS = 20
};

/* From a grid of cells: a place for each, near those of its texture, and its odds of a border. */
extern const txs_network txs_embedding_network;
/* From a pair of regions: the log odds that they are one class. */
extern const txs_network txs_merge_network;
/* From a strip of 2 x 2 nodes between two classes: each pixel's log odds of being the first. */
extern const txs_network txs_border_network;

#endif
