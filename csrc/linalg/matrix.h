/* Small dense linear algebra. Matrices are floats, row by row. Every `columns` and `size` is a
 * multiple of TXS_VECTOR: pad with zeros. */
#ifndef TXS_LINALG_MATRIX_H
#define TXS_LINALG_MATRIX_H

#include "kernels/dense.h"
#include "runtime/call.h"
#include "runtime/elementary.h"

typedef const txs_dense_kernels *txs_dense;

/* The plan of left[rows][inner] * right[inner][columns] for packed matrices. */
static inline txs_product_plan txs_plan(const float *left, const float *right, size_t rows,
                                        size_t inner, size_t columns, float *out) {
    return (txs_product_plan){.rows = rows,
                              .inner = inner,
                              .columns = columns,
                              .left = left,
                              .left_row_step = inner,
                              .left_inner_step = 1,
                              .right = right,
                              .right_step = columns,
                              .out = out,
                              .out_step = columns};
}

/* out[rows][columns] = left[rows][inner] * right[inner][columns] */
void txs_multiply(txs_dense dense, const float *left, const float *right, size_t rows, size_t inner,
                  size_t columns, float *out);

/* out[columns][rows] = in[rows][columns], for any sizes. */
void txs_transpose(const float *in, size_t rows, size_t columns, float *out);

/* Sums outer products of vectors into `sum`, a batch at a time. */
enum { TXS_SCATTER_BATCH = 64 };
typedef struct txs_scatter {
    txs_dense dense;
    size_t size, waiting;
    float *batch, *sum;
} txs_scatter;

/* `sum` is [size][size], and is cleared. `batch` is room for [TXS_SCATTER_BATCH][size]. */
txs_scatter txs_start_scatter(txs_dense dense, size_t size, float *batch, float *sum);
/* Adds the outer product of (a - b) * scale with itself. */
void txs_scatter_difference(txs_scatter *scatter, const float *a, const float *b, float scale);
/* Completes the sum, and divides it by `total` unless that is 0. */
void txs_finish_scatter(txs_scatter *scatter, float total);

/* Diagonal loading: the diagonal is multiplied by 1 + `share`, and `floor` is added to it. */
typedef struct txs_loading {
    float share, floor;
} txs_loading;

void txs_regularise(float *matrix, size_t size, txs_loading loading);

/* Replaces a covariance by the upper triangular U with UᵀU equal to it. A direction that rounding
 * has left without variance keeps a trace of it. */
void txs_cholesky(txs_dense dense, float *matrix, size_t size);

/* Replaces `vector` by the solution x of UᵀU x = vector. */
void txs_solve(txs_dense dense, const float *factor, size_t size, float *vector);

/* Writes the inverse of U: rows multiplied by it have unit covariance. */
void txs_invert_factor(txs_dense dense, const float *factor, size_t size, float *inverse);

/* Writes the whitening matrix of a covariance, after diagonal loading. Overwrites that. */
void txs_whitening(txs_dense dense, float *covariance, size_t size, txs_loading loading,
                   float *whiten);

/* Approximates the `count` leading eigenvectors[count][size] of a covariance, and their
 * eigenvalues. `work` is room for [count][size]. Vectors past its rank are 0. */
void txs_leading_eigenvectors(txs_dense dense, const float *matrix, size_t size, size_t count,
                              float *work, float *vectors, float *values);

#endif
