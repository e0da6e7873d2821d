/* The trained networks. nn/shapes.h says what each takes and gives. */
#ifndef TXS_WEIGHTS_WEIGHTS_H
#define TXS_WEIGHTS_WEIGHTS_H

#include "nn/network.h"
#include "nn/shapes.h"

extern const txs_network txs_embedding_network, txs_merge_network, txs_phase_network,
    txs_border_network;

/* For an image with its seeds, and for any other image. */
extern const txs_fusion_weights txs_marked_fusion, txs_unmarked_fusion;

#endif
