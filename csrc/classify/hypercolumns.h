/* Hypercolumns: the features of several grids at one pixel, and a perceptron on them at every
 * pixel. Each grid's step is a power of two. */
#ifndef TXS_CLASSIFY_HYPERCOLUMNS_H
#define TXS_CLASSIFY_HYPERCOLUMNS_H

#include "features/collapse.h"
#include "nn/mlp.h"

/* Writes the features of all the grids, in order, interpolated at a pixel. */
void txs_sample_hypercolumn(const txs_grid *grids, size_t n_grids, size_t y, size_t x, float *out);

/* Runs a network, whose inputs are the grids' features in order, at the nodes of the finest grid.
 * One task keeps one, and does not move it once it has started. */
typedef struct txs_hypercolumn_pass {
    txs_dense dense;
    const txs_grid *grids;
    size_t n_grids;
    txs_mlp mlp;
    txs_collapse hidden;
    float *features;
} txs_hypercolumn_pass;

/* A pass that still needs txs_start_hypercolumns. */
txs_hypercolumn_pass txs_plan_hypercolumns(const txs_call *call, const txs_source *source,
                                           const txs_grid *grids, size_t n_grids, txs_mlp mlp);

size_t txs_hypercolumn_floats(const txs_hypercolumn_pass *pass);

/* Begins a strip of at most TXS_STRIP_WIDTH nodes. The floats of `memory` must start out finite. */
void txs_start_hypercolumns(txs_hypercolumn_pass *pass, float *memory, txs_span xs);

/* Writes out[outputs][TXS_ROW_STRIDE] for row y of the strip, or adds to it. */
void txs_run_hypercolumns(txs_hypercolumn_pass *pass, size_t y, bool add, float *out);

#endif
