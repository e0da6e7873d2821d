/* Kernels on small dense float matrices, stored row by row. */
#ifndef TXS_KERNELS_DENSE_H
#define TXS_KERNELS_DENSE_H

#include <stdbool.h>

#include "kernels/dispatch.h"

/* Rows that kernels run along are padded to a multiple of this. */
enum { TXS_VECTOR = 8 };

/* out[rows][columns] = left[rows][inner] * right[inner][columns] + bias[columns] */
typedef struct txs_product_plan {
    size_t rows, inner, columns; /* `columns` is a multiple of TXS_VECTOR */
    const float *left;
    size_t left_row_step, left_inner_step; /* swap them to transpose */
    const float *right;
    size_t right_step;
    const float *bias; /* NULL for none */
    bool rectify;      /* turn negative results to 0 */
    bool add;          /* add the results to `out` */
    float *out;
    size_t out_step;
} txs_product_plan;

typedef struct txs_dense_kernels {
    void (*multiply)(const txs_product_plan *plan);
    /* out[i] = Σ taps[k] * rows[k][i], column by column, for nine runs of `count` rows. NULL taps
     * give the mean. */
    void (*depthwise_3x3)(const float *const rows[9], size_t count, size_t columns,
                          const float *taps, float *out);
    /* sums[groups[i]] += weights[i] * rows[i] */
    void (*scatter)(const float *rows, const uint32_t *groups, const float *weights, size_t count,
                    size_t columns, float *sums);
    /* out[i] = the squared distance between rows[pairs[2i]] and rows[pairs[2i + 1]]. */
    void (*distances)(const float *rows, const uint32_t *pairs, size_t count, size_t columns,
                      float *out);
    /* out[i] = rows[chosen[i]] - centre */
    void (*offsets)(const float *rows, const uint32_t *chosen, size_t count, size_t columns,
                    const float *centre, float *out);
    /* out = Σ weights[i] * rows[i]², column by column. */
    void (*squares)(const float *rows, const float *weights, size_t count, size_t columns,
                    float *out);
    /* out += weight * in, for any count. */
    void (*add_scaled)(const float *in, float weight, size_t count, float *out);
    /* out = in, held within ±limit. */
    void (*clamp)(const float *in, float limit, size_t count, float *out);
    /* Turns the first `used` scores of each row into probabilities, and the rest into 0. */
    void (*softmax)(float *rows, size_t count, size_t columns, size_t used);
    /* One step of AdamW (Loshchilov and Hutter, 2019), without bias correction. */
    void (*adamw_step)(const float *gradient, size_t count, float rate, float decay,
                       float *momentum, float *second_moment, float *weights);
    float (*dot)(const float *a, const float *b, size_t columns);
} txs_dense_kernels;

TXS_DECLARE_KERNELS(dense);

#endif
