/* The strip along the border of two looks, within one block, as inputs of the border network. */
#ifndef TXS_REFINE_NARROW_BAND_H
#define TXS_REFINE_NARROW_BAND_H

#include "linalg/gaussians.h"

enum {
    TXS_BLOCK_HALO =
        2, /* cells about a block that are judged with it, so that blocks join smoothly */
    TXS_SPAN = TXS_BLOCK_SIDE / TXS_CELL +
        2 * TXS_BLOCK_HALO,        /* cells along a block and its context */
    TXS_CELL_NODES = TXS_CELL / 2, /* a node is 2 x 2 working pixels */
    TXS_MAX_DILATION = 4,          /* of a border network */
    TXS_SPAN_NODES = TXS_SPAN * TXS_CELL_NODES,
    TXS_MAX_NODES = TXS_SPAN_NODES * TXS_SPAN_NODES,
    TXS_INPUT_STEP = TXS_MAX_NODES + 16, /* so that the inputs of a node share no cache set */
    TXS_SET_HALO = 2                     /* cells about the span that a set also covers */
};

/* Some cells of the span and its rim, a bit for each. */
typedef struct txs_cell_set {
    uint32_t rows[TXS_SPAN + 2 * TXS_SET_HALO];
} txs_cell_set;

typedef struct txs_band {
    size_t classes[2];
    const txs_cell_set *members[2]; /* the cells of each look */
    txs_cell_set cells;             /* of the strip, all within the span */
    float *inputs;                  /* [TXS_BORDER_INPUTS][TXS_INPUT_STEP], in the pass's order */
    txs_forward_pass *pass;
} txs_band;

/* Adds the nodes of the strip's cells to its pass. The window begins a cell before the span, and
 * has two octaves. */
void txs_add_band_nodes(const txs_tile_buffer *tile, size_t channels,
                        const txs_gaussians *gaussians, const txs_band *band);

#endif
