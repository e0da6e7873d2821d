/* Cells as points of a small space in which regions are compared. */
#ifndef TXS_DISCOVER_DESCRIPTORS_H
#define TXS_DISCOVER_DESCRIPTORS_H

#include "features/cells.h"
#include "nn/network.h"
#include "nn/shapes.h"

/* Where each part of a point begins. */
enum {
    /* First a place from the embedding, which knows what textures in general are like. */
    TXS_AT_BORDER = TXS_EMBEDDING_OUTPUTS - 1, /* the embedding's chance of a border */
    TXS_AT_SLOW = TXS_EMBEDDING_OUTPUTS,       /* what tells the textures of this image apart */
    TXS_SLOW = 24,
    TXS_AT_COLOUR = TXS_AT_SLOW + TXS_SLOW, /* 3 channel values, 4 octaves' and the sides' detail */
    TXS_DESCRIPTOR_SIZE = TXS_AT_COLOUR + 8
};

typedef struct txs_descriptors {
    txs_cells cells;          /* of TXS_DESCRIPTOR_SIZE columns */
    float *blurred;           /* the same, averaged over 3 x 3 cells */
    float slowness[TXS_SLOW]; /* variance over the image, where that between near cells is 1 */
} txs_descriptors;

/* The points share the cells' weights. */
bool txs_find_descriptors(txs_call *call, const txs_network *embedding, const txs_cells *cells,
                          size_t channels, txs_descriptors *descriptors);

#endif
