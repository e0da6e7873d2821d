/* The forward pass of a small convolutional network, on chosen nodes of a grid. */
#ifndef TXS_NN_NETWORK_H
#define TXS_NN_NETWORK_H

#include "linalg/matrix.h"
#include "runtime/call.h"

enum {
    TXS_MAX_BLOCKS = 8,       /* that a model file may hold */
    TXS_MAX_BLUR_DILATION = 4 /* nodes; the grid's halo is at least as wide */
};

/* `weights` holds, in order: the first layer's matrix[inputs][width] and bias[width]; for each
 * block, taps[9][width] unless its dilation is 0, matrix[width][width] and bias[width]; and the
 * last layer's matrix[width][outputs] and bias[outputs]. `width` and `outputs` are padded, and
 * there are no more outputs than `width`. */
typedef struct txs_network {
    size_t inputs, width, outputs, blocks;
    size_t dilations[TXS_MAX_BLOCKS]; /* of each block's 3 x 3 filter, in nodes; 0 for none */
    const float *weights;
} txs_network;

/* `filtered` of the blocks have a 3 x 3 filter. */
#define TXS_WEIGHT_COUNT(inputs, width, outputs, blocks, filtered)                                 \
    (((inputs) + 1 + 9 * (filtered) + (blocks) * ((width) + 1)) * (width) +                        \
     ((width) + 1) * (outputs))

size_t txs_weight_count(const txs_network *network);

/* Nodes side by side in a row of the grid. */
typedef struct txs_run {
    uint32_t y, x, count;
} txs_run;

/* A forward pass over some places of a grid: add the nodes, then finish. To use it again, set
 * `n_runs` to 0. */
typedef struct txs_forward_pass {
    txs_dense dense;
    const txs_network *network;
    size_t halo_rows, halo_columns, stride; /* of the grid, whose halo holds no nodes */
    size_t places, max_nodes, bytes;
    size_t n_runs;
    txs_run *runs;
    float *grid, *packed;
} txs_forward_pass;

#define TXS_EACH_RUN(run, pass)                                                                    \
    for (const txs_run *run = (pass)->runs; run < (pass)->runs + (pass)->n_runs; run++)

/* Plans a pass over up to `max_nodes` places of a grid. It then needs `bytes` of memory. */
txs_forward_pass txs_plan_pass(txs_dense dense, const txs_network *network, size_t height,
                               size_t width, size_t max_nodes);
void txs_start_pass(txs_forward_pass *pass, void *memory);

/* Gives inputs to a run that is, or will be, in `runs`. Input k of its node i is
 * inputs[i * node_step + k * input_step]. */
void txs_feed_nodes(const txs_forward_pass *pass, txs_run run, const float *inputs,
                    size_t node_step, size_t input_step);
/* Lists the run too. */
void txs_add_nodes(txs_forward_pass *pass, txs_run run, const float *inputs, size_t node_step,
                   size_t input_step);

/* Returns outputs[nodes][outputs], in the order that the nodes were added. */
float *txs_finish_pass(const txs_forward_pass *pass);
/* The same on the call's threads. */
float *txs_finish_pass_in_parallel(txs_call *call, const char *stage, const txs_forward_pass *pass);

/* Replaces each output by its mean over 3 x 3 places, up to TXS_MAX_BLUR_DILATION apart. */
void txs_blur_outputs(const txs_forward_pass *pass, size_t dilation);

#endif
