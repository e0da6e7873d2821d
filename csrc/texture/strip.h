/* The strip along the border of two looks, within one block, as inputs of the border network. */
#ifndef TXS_STRIP_H
#define TXS_STRIP_H

#include "texture/looks.h"

enum {
    TXS_CONTEXT = 2, /* cells about a block that are judged with it, so that blocks join smoothly */
    TXS_SPAN = TXS_BLOCK_SIDE / TXS_CELL +
        2 * TXS_CONTEXT,           /* cells along a block and its context */
    TXS_CELL_NODES = TXS_CELL / 2, /* a node is 2 x 2 working pixels */
    TXS_NODE_RIM = 4,              /* the network's longest reach */
    TXS_NODE_STRIDE = TXS_SPAN * TXS_CELL_NODES + 2 * TXS_NODE_RIM,
    TXS_MOST_NODES = TXS_SPAN * TXS_SPAN * TXS_CELL_NODES * TXS_CELL_NODES,
    TXS_SET_RIM = 2 /* cells about the span that a set also covers */
};

/* Some cells of the span and its rim, a bit for each. */
typedef struct txs_cell_set {
    uint32_t rows[TXS_SPAN + 2 * TXS_SET_RIM];
} txs_cell_set;

typedef struct txs_strip {
    size_t looks[2];
    const txs_cell_set *members[2]; /* the cells of each look */
    txs_cell_set cells;             /* of the strip, all within the span */
    size_t count;                   /* of nodes */
    uint32_t *places;               /* [count] */
    uint32_t *grid;                 /* [TXS_NODE_STRIDE]² */
    float *inputs;                  /* [count][TXS_BORDER_INPUTS] */
} txs_strip;

/* Lists the nodes of the strip's cells and writes their inputs. The window begins a cell before the
 * span, and has two octaves. */
void txs_describe_strip(const txs_window *window, size_t channels, const txs_looks *looks,
                        txs_strip *strip);

#endif
