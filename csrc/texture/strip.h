/* The strip along the border of two looks, within one block, as inputs of the border network. */
#ifndef TXS_STRIP_H
#define TXS_STRIP_H

#include "texture/looks.h"

enum {
    TXS_CONTEXT = 2, /* cells about a block that are judged with it, so that blocks join smoothly */
    TXS_SPAN = TXS_BLOCK_SIDE / TXS_CELL +
        2 * TXS_CONTEXT,           /* cells along a block and its context */
    TXS_CELL_NODES = TXS_CELL / 2, /* a node is 2 x 2 working pixels */
    TXS_LONGEST_REACH = 4,         /* of a border network */
    TXS_SPAN_NODES = TXS_SPAN * TXS_CELL_NODES,
    TXS_MOST_NODES = TXS_SPAN_NODES * TXS_SPAN_NODES,
    TXS_INPUT_STEP = TXS_MOST_NODES + 16, /* so that the inputs of a node share no cache set */
    TXS_SET_RIM = 2                       /* cells about the span that a set also covers */
};

/* Some cells of the span and its rim, a bit for each. */
typedef struct txs_cell_set {
    uint32_t rows[TXS_SPAN + 2 * TXS_SET_RIM];
} txs_cell_set;

typedef struct txs_strip {
    size_t looks[2];
    const txs_cell_set *members[2]; /* the cells of each look */
    txs_cell_set cells;             /* of the strip, all within the span */
    float *inputs;                  /* [TXS_BORDER_INPUTS][TXS_INPUT_STEP], in the pass's order */
    txs_pass *pass;
} txs_strip;

/* Adds the nodes of the strip's cells to its pass. The window begins a cell before the span, and
 * has two octaves. */
void txs_describe_strip(const txs_window *window, size_t channels, const txs_looks *looks,
                        const txs_strip *strip);

#endif
