/* The narrow band along the border of two classes, within one block, as inputs of the border
 * network. */
#ifndef TXS_REFINE_NARROW_BAND_H
#define TXS_REFINE_NARROW_BAND_H

#include "features/label_map.h"
#include "features/tile_buffer.h"
#include "kernels/narrow_band.h"
#include "linalg/gaussians.h"
#include "nn/network.h"
#include "nn/shapes.h"

/* A block's span is the block and a halo, which is labelled too so that blocks join smoothly. */
enum {
    TXS_BLOCK_HALO = 2,                                        /* cells */
    TXS_SPAN = TXS_BLOCK_SIDE / TXS_CELL + 2 * TXS_BLOCK_HALO, /* cells */
    TXS_SET_HALO = 2, /* cells about the span in which a border makes a band inside it */
    TXS_CELL_NODES = TXS_CELL / 2, /* along a cell; a node is 2 x 2 working pixels */
    TXS_SPAN_NODES = TXS_SPAN * TXS_CELL_NODES,
    TXS_MAX_NODES = TXS_SPAN_NODES * TXS_SPAN_NODES,
    /* Floats from one input to the next. The 16 puts a node's inputs in different cache sets. */
    TXS_INPUT_STEP = TXS_MAX_NODES + 16
};

/* Some cells of the span and of TXS_SET_HALO about it, a bit for each. */
typedef struct txs_cell_set {
    uint32_t rows[TXS_SPAN + 2 * TXS_SET_HALO];
} txs_cell_set;

typedef struct txs_band {
    size_t classes[2];              /* labels, rising */
    const txs_cell_set *members[2]; /* the cells of each class */
    txs_cell_set cells;             /* of the band, all within the span */
    float *inputs;                  /* [TXS_BORDER_INPUTS][TXS_INPUT_STEP], in the pass's order */
    txs_forward_pass *pass;
} txs_band;

/* Adds the nodes of the band's cells to its pass. The tile begins a cell before the span, and has
 * two octaves. */
void txs_add_band_nodes(const txs_narrow_band_kernels *kernels, const txs_tile_buffer *tile,
                        size_t channels, const txs_gaussians *gaussians, const txs_band *band);

#endif
