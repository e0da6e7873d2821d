/* The three trained networks. nn/shapes.h says what each takes and gives. */
#ifndef TXS_WEIGHTS_WEIGHTS_H
#define TXS_WEIGHTS_WEIGHTS_H

#include "nn/network.h"

extern const txs_network txs_embedding_network, txs_merge_network, txs_border_network;

#endif
