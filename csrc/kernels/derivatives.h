/* The features of one pixel. Cells average them, and the narrow band projects them on a
 * discriminant.
 *
 * Along each direction, for a pixel v with neighbours a and b on either side:
 *
 *     first difference    |a - v| + |b - v|
 *     second difference   a + b - 2 v
 */
#ifndef TXS_KERNELS_DERIVATIVES_H
#define TXS_KERNELS_DERIVATIVES_H

#include "kernels/texture_features.h"

/* Across, down, and along the two diagonals. */
typedef struct txs_differences {
    float first[TXS_DIRECTIONS], second[TXS_DIRECTIONS];
} txs_differences;

TXS_INLINE txs_differences txs_differences_at(const float *row, size_t stride, size_t x) {
    const float *above = row - stride, *below = row + stride;
    const float ahead[4] = {(row + 1)[x], below[x], (below + 1)[x], (below - 1)[x]};
    const float behind[4] = {(row - 1)[x], above[x], (above - 1)[x], (above + 1)[x]};
    txs_differences d;
    for (size_t k = 0; k < 4; k++) {
        float forward = ahead[k] - row[x], backward = behind[k] - row[x];
        d.first[k] = fabsf(forward) + fabsf(backward);
        d.second[k] = forward + backward;
    }
    return d;
}

/* The value, and its distances from four thresholds spread over ±1 standard deviation. A linear
 * classifier can make any function of the value from them that bends only there. */
TXS_INLINE void txs_intensities_of(float value, float out[TXS_INTENSITIES]) {
    out[0] = value;
    out[1] = fabsf(value + 1.0f);
    out[2] = fabsf(value + 0.33f);
    out[3] = fabsf(value - 0.33f);
    out[4] = fabsf(value - 1.0f);
}

/* Log magnitudes of the four first and four second differences, of the Laplacian, and of the
 * differences xxyy, 2 xy and xx - yy. Last comes the Laplacian's sign, softened near 0, which tells
 * bright spots from dark ones. */
TXS_INLINE void txs_derivatives_at(const float *row, size_t stride, size_t x,
                                   float out[TXS_DERIVATIVES]) {
    txs_differences d = txs_differences_at(row, stride, x);
    for (size_t k = 0; k < 4; k++) {
        out[k] = txs_log_magnitude(d.first[k]);
        out[4 + k] = txs_log_magnitude(d.second[k]);
    }
    float laplacian = d.second[0] + d.second[1];
    out[TXS_LAPLACIAN] = txs_log_magnitude(laplacian);
    out[9] = txs_log_magnitude(d.second[2] + d.second[3] - 2.0f * laplacian);
    out[10] = txs_log_magnitude(d.second[2] - d.second[3]);
    out[11] = txs_log_magnitude(d.second[0] - d.second[1]);
    out[TXS_LAPLACIAN_SIGN] = laplacian / (fabsf(laplacian) + TXS_NOISE_FLOOR);
}

/* Log magnitudes of the gradient and of the Laplacian. */
TXS_INLINE void txs_chroma_derivatives_at(const float *row, size_t stride, size_t x,
                                          float out[TXS_CHROMA_DERIVATIVES]) {
    txs_differences d = txs_differences_at(row, stride, x);
    out[0] = txs_log_magnitude(d.first[0] + d.first[1]);
    out[1] = txs_log_magnitude(d.second[0] + d.second[1]);
}

#endif
