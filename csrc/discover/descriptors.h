/* A descriptor for each cell: a short vector by which regions are compared. */
#ifndef TXS_DISCOVER_DESCRIPTORS_H
#define TXS_DISCOVER_DESCRIPTORS_H

#include "features/cells.h"
#include "features/tile_buffer.h"
#include "nn/network.h"
#include "nn/shapes.h"

enum {
    TXS_SLOW = 24,  /* slow features */
    TXS_COLOURS = 3 /* channels whose values are kept */
};

/* Where each part of a descriptor begins. The embedding comes first. */
enum {
    TXS_AT_BORDER = TXS_EMBEDDING_OUTPUTS - 1, /* the probability that the cell is on a border */
    TXS_AT_SLOW = TXS_EMBEDDING_OUTPUTS,       /* the slowest first */
    TXS_AT_COLOUR = TXS_AT_SLOW + TXS_SLOW,    /* the luminance, and two chroma values */
    TXS_AT_CONTRAST = TXS_AT_COLOUR + TXS_COLOURS, /* each octave's mean log first difference */
    TXS_AT_CHROMA_CONTRAST = TXS_AT_CONTRAST + TXS_OCTAVES, /* the log gradient at octave 1 */
    TXS_DESCRIPTOR_SIZE = TXS_AT_CHROMA_CONTRAST + 1
};

typedef struct txs_descriptors {
    txs_cells cells;          /* of TXS_DESCRIPTOR_SIZE columns */
    float *blurred;           /* the same, averaged over 3 x 3 cells */
    float slowness[TXS_SLOW]; /* variance over the image, where that between near cells is 1 */
} txs_descriptors;

/* The descriptors share the cells' weights. */
bool txs_find_descriptors(txs_call *call, const txs_network *embedding, const txs_cells *cells,
                          size_t channels, txs_descriptors *descriptors);

#endif
