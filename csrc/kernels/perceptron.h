/* Kernels for a perceptron whose first layer takes 16-bit inputs and weights. A CPU multiplies two
 * such pairs and adds them in one step, so inputs come in pairs. Integer sums are exact. */
#ifndef TXS_KERNELS_PERCEPTRON_H
#define TXS_KERNELS_PERCEPTRON_H

#include <stdbool.h>

#include "kernels/planes.h"

enum { TXS_PAIRED_ROWS = 4 }; /* products have a multiple of this many rows */

/* out[rows][columns] = scale * left[rows][pairs] * right[pairs][columns] */
typedef struct txs_paired_product {
    size_t rows, pairs, columns; /* `columns` is a multiple of 16 */
    const int16_t *left;
    size_t left_row_step, left_pair_step; /* in pairs; swap them to transpose */
    const int16_t *right;
    float scale;
    bool rectify;
    float *out;
} txs_paired_product;

/* A row of nodes, in planes that are TXS_ROW_STRIDE apart:
 *
 *     sums = scales * (weights * inputs) + the row from above, or else the biases
 *     out  = max(0, sums) * second + second_bias, or else the sums if there are no outputs
 */
typedef struct txs_layer_plan {
    size_t units, pairs, columns; /* `columns` is a multiple of 8 */
    const int16_t *weights;       /* [pairs][units] pairs */
    const int16_t *inputs;        /* [pairs][TXS_ROW_STRIDE] pairs */
    const float *scales, *biases; /* [units] */
    txs_blend above;              /* whose rows may be NULL */
    size_t outputs, second_step;
    const float *second, *second_bias; /* [units][second_step], [outputs] */
    float *out;
} txs_layer_plan;

typedef struct txs_perceptron_kernels {
    /* Pairs each even row with the next, and a last odd one with itself. The columns are a multiple
     * of 8, and the output's stride is in pairs. Meanwhile it fetches the block that lies `ahead`.
     */
    void (*zip)(const int16_t *in, size_t ahead, txs_block_shape shape, int16_t *out);
    void (*multiply)(const txs_paired_product *plan);
    void (*run_layers)(const txs_layer_plan *plan);
    /* out = in * gains + noise * deviations, rounded, for a count of at least 16. Meanwhile it
     * fetches a `later` row. */
    void (*add_noise)(const float *in, const float *later, const float *gains, const float *noise,
                      const float *deviations, size_t count, int16_t *out);
} txs_perceptron_kernels;

TXS_DECLARE_KERNELS(perceptron);

#endif
