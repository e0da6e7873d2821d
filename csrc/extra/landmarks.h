/* Landmarks: standardised rows of extra features, and the distances of other rows from them. */
#ifndef TXS_EXTRA_LANDMARKS_H
#define TXS_EXTRA_LANDMARKS_H

#include "linalg/matrix.h"

enum { TXS_MAX_LANDMARKS = 512 };

/* Made ready for measuring. `count` and `columns` are multiples of TXS_VECTOR. */
typedef struct txs_landmarks {
    txs_dense dense;
    size_t count, columns;
    float *products, *squares; /* [columns][count] of -2 x each; [count] of its squared length */
} txs_landmarks;

/* Allocates them from rows[count][columns]. Check txs_ok before use. */
txs_landmarks txs_new_landmarks(txs_call *call, const float *rows, size_t count, size_t columns);

/* Writes out[n_rows][count]: squared distances, which are finite and not negative. */
void txs_measure_landmarks(const txs_landmarks *landmarks, const float *rows, size_t n_rows,
                           float *out);

/* Turns squared distances d into the Gaussian kernel exp(-sharpness d). */
void txs_apply_kernel(float sharpness, size_t count, float *distances);

/* As txs_multiply, by all threads. */
bool txs_multiply_in_parallel(txs_call *call, txs_product_plan plan);

#endif
