/* Hypercolumns: the features of several grids at one pixel, and a perceptron on them at every
 * pixel. Each grid is a view of txs_planes. */
#ifndef TXS_CLASSIFY_HYPERCOLUMNS_H
#define TXS_CLASSIFY_HYPERCOLUMNS_H

#include "features/collapse.h"
#include "nn/mlp.h"

/* Writes the features of all the grids, in order, interpolated at a pixel. */
void txs_sample_hypercolumn(const txs_grid *grids, size_t n_grids, size_t y, size_t x, float *out);

/* A level's rows of the first layer, in 16 bits. */
typedef struct txs_level_weights {
    size_t pairs;
    const int16_t *weights; /* [pairs][hidden] pairs */
    const float *scales;    /* [hidden] */
} txs_level_weights;

/* Runs a network, whose inputs are the grids' features in order, at the nodes of the finest grid.
 * One task keeps one, and does not move it once it has started. It may then be given other grids of
 * the same shapes, and other biases. */
typedef struct txs_hypercolumn_pass {
    const txs_perceptron_kernels *kernels;
    const txs_grid *grids;
    size_t n_grids;
    txs_mlp mlp;
    txs_level_weights levels[TXS_MAX_LEVELS];
    size_t bytes; /* of working memory */
    txs_collapse hidden;
    int16_t *inputs;
} txs_hypercolumn_pass;

/* Allocates a pass that still needs txs_start_hypercolumns. Check txs_ok before use. */
txs_hypercolumn_pass txs_plan_hypercolumns(txs_call *call, const txs_source *source,
                                           const txs_grid *grids, size_t n_grids, txs_mlp mlp);

/* Begins a strip of at most TXS_STRIP_WIDTH nodes. `memory` must start out as zeros. */
void txs_start_hypercolumns(txs_hypercolumn_pass *pass, void *memory, txs_span xs);

/* Writes out[outputs][TXS_ROW_STRIDE] for row y of the strip. */
void txs_run_hypercolumns(txs_hypercolumn_pass *pass, size_t y, float *out);

#endif
