/* A rectified linear layer, residual blocks, and a linear layer. A block first weighs each channel
 * over 3 x 3 neighbours, and then mixes the channels. Only the listed nodes are computed, and all
 * other places read as 0, so one routine serves masked grids, narrow strips and plain lists.
 *
 * Reference: the separable blocks of Howard and others, MobileNets, 2017.
 * Cost: one product a weight for each node.
 */
#include "linalg/network.h"

#include <string.h>

enum { BATCH = 64 };

size_t txs_weight_count(const txs_network *network) {
    size_t rows = network->inputs + 1;
    for (size_t block = 0; block < network->blocks; block++)
        rows += (network->reaches[block] ? 9 : 0) + network->width + 1;
    return rows * network->width + (network->width + 1) * network->outputs;
}

/* Returns the weights that follow the layer's. */
static const float *run_layer(txs_dense dense, txs_product_plan plan, bool rectify, bool add) {
    plan.bias = plan.right + plan.inner * plan.columns;
    plan.rectify = rectify;
    plan.add = add;
    dense->multiply(&plan);
    return plan.bias + plan.columns;
}

void txs_weigh_neighbours(txs_dense dense, const txs_nodes *nodes, size_t reach, const float *state,
                          size_t width, const float *taps, float *out) {
    uint32_t neighbours[BATCH][9];
    for (size_t first = 0; first < nodes->count; first += BATCH) {
        size_t count = txs_min(BATCH, nodes->count - first);
        for (size_t i = 0; i < count; i++) {
            const uint32_t *corner =
                nodes->grid + nodes->places[first + i] - reach * (nodes->stride + 1);
            for (size_t row = 0; row < 3; row++)
                for (size_t column = 0; column < 3; column++)
                    neighbours[i][3 * row + column] =
                        corner[reach * (row * nodes->stride + column)];
        }
        dense->gather(state, neighbours[0], count, width, taps, out + first * width);
    }
}

void txs_run_network(txs_dense dense, const txs_network *network, const txs_nodes *nodes,
                     const float *inputs, float *work, float *outputs) {
    size_t count = nodes->count, width = network->width;
    float *state = work + width, *weighed = state + count * width; /* node 0 is all zeros */
    memset(work, 0, width * sizeof *work);
    const float *weights =
        run_layer(dense, txs_plan(inputs, network->weights, count, network->inputs, width, state),
                  true, false);
    for (size_t block = 0; block < network->blocks; block++) {
        if (network->reaches[block]) {
            txs_weigh_neighbours(dense, nodes, network->reaches[block], work, width, weights,
                                 weighed);
            weights += 9 * width;
        } else {
            memcpy(weighed, state, count * width * sizeof *state);
        }
        weights =
            run_layer(dense, txs_plan(weighed, weights, count, width, width, state), true, true);
    }
    run_layer(dense, txs_plan(state, weights, count, width, network->outputs, outputs), false,
              false);
}
