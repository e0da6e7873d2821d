/* The small fitted networks of the default method. */
#ifndef TXS_NETWORK_H
#define TXS_NETWORK_H

#include "linalg/matrix.h"

enum { TXS_MOST_BLOCKS = 8 };

/* `weights` holds, in order: the first layer's matrix[inputs][width] and bias[width]; for each
 * block, taps[9][width] unless its reach is 0, matrix[width][width] and bias[width]; and the last
 * layer's matrix[width][outputs] and bias[outputs]. `width` and `outputs` are padded. */
typedef struct txs_network {
    size_t inputs, width, outputs, blocks;
    size_t reaches[TXS_MOST_BLOCKS]; /* how far off the neighbours of each block lie */
    const float *weights;
} txs_network;

size_t txs_weight_count(const txs_network *network);

/* Some of the places of a grid, numbered from 1. The grid has a border, as wide as the longest
 * reach, in which no place is taken. */
typedef struct txs_nodes {
    size_t count, stride;
    const uint32_t *places; /* [count] indices into the grid */
    const uint32_t *grid;   /* the number of the node at each place, or 0 */
} txs_nodes;

/* out[node - 1] = Σ taps[k] * state[neighbour k] over 3 x 3 places `reach` apart, for each of
 * `width` columns. Row 0 of `state` stands for the places with no node. */
void txs_weigh_neighbours(txs_dense dense, const txs_nodes *nodes, size_t reach, const float *state,
                          size_t width, const float *taps, float *out);

/* How many floats of `work` a run over `count` nodes needs. */
static inline size_t txs_network_work(const txs_network *network, size_t count) {
    return 2 * (count + 1) * network->width;
}

/* Turns inputs[count][inputs] into outputs[count][outputs], which may be the same memory.
 * `nodes` needs only its count if every reach is 0. */
void txs_run_network(txs_dense dense, const txs_network *network, const txs_nodes *nodes,
                     const float *inputs, float *work, float *outputs);

#endif
