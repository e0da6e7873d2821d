/* The statistics of one pixel. Cells sum them, and strips weigh them. */
#ifndef TXS_KERNELS_DIFFERENCES_H
#define TXS_KERNELS_DIFFERENCES_H

#include "kernels/texture_features.h"

/* Across, down, and along the two diagonals. */
typedef struct txs_differences {
    float slope[4], curve[4];
} txs_differences;

TXS_INLINE txs_differences txs_differences_at(const float *row, size_t stride, size_t x) {
    const float *above = row - stride, *below = row + stride;
    const float ahead[4] = {(row + 1)[x], below[x], (below + 1)[x], (below - 1)[x]};
    const float behind[4] = {(row - 1)[x], above[x], (above - 1)[x], (above + 1)[x]};
    txs_differences d;
    for (size_t k = 0; k < 4; k++) {
        float forward = ahead[k] - row[x], backward = behind[k] - row[x];
        d.slope[k] = fabsf(forward) + fabsf(backward);
        d.curve[k] = forward + backward;
    }
    return d;
}

TXS_INLINE void txs_tones_of(float value, float out[TXS_TONES]) {
    out[0] = value;
    out[1] = fabsf(value + 1.0f);
    out[2] = fabsf(value + 0.33f);
    out[3] = fabsf(value - 0.33f);
    out[4] = fabsf(value - 1.0f);
}

TXS_INLINE void txs_details_at(const float *row, size_t stride, size_t x, float out[TXS_DETAILS]) {
    txs_differences d = txs_differences_at(row, stride, x);
    for (size_t k = 0; k < 4; k++) {
        out[k] = txs_log_size(d.slope[k]);
        out[4 + k] = txs_log_size(d.curve[k]);
    }
    float laplacian = d.curve[0] + d.curve[1];
    out[8] = txs_log_size(laplacian);
    out[9] = txs_log_size(d.curve[2] + d.curve[3] - 2.0f * laplacian);
    out[10] = txs_log_size(d.curve[2] - d.curve[3]);
    out[11] = txs_log_size(d.curve[0] - d.curve[1]);
    out[12] = laplacian / (fabsf(laplacian) + TXS_FAINT);
}

TXS_INLINE void txs_side_details_at(const float *row, size_t stride, size_t x,
                                    float out[TXS_SIDE_DETAILS]) {
    txs_differences d = txs_differences_at(row, stride, x);
    out[0] = txs_log_size(d.slope[0] + d.slope[1]);
    out[1] = txs_log_size(d.curve[0] + d.curve[1]);
}

#endif
