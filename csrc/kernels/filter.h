/* Kernels for separable filters. A tap reads a whole row, so one kernel serves both directions:
 * pass successive rows to filter down columns, or shifted views of one row to filter along it. */
#ifndef TXS_KERNELS_FILTER_H
#define TXS_KERNELS_FILTER_H

#include <math.h>

#include "kernels/dispatch.h"

typedef enum txs_symmetry { TXS_ASYMMETRIC, TXS_EVEN, TXS_ODD } txs_symmetry;

/* The envelope of a quadrature filter made of even (e) and odd (o) taps. The first letter is the
 * vertical filter. Negating `eo` and `oo` gives that of its mirror image. */
static inline float txs_envelope(float ee, float eo, float oe, float oo) {
    float real = ee - oo, imaginary = oe + eo;
    return sqrtf(real * real + imaginary * imaginary);
}

typedef struct txs_filter_kernels {
    /* out[x] = Σ taps[k] rows[k][x], indexed by the symmetry of the taps. Even and odd taps take
     * half the products. There is at least one tap. `out` must not overlap a row. */
    void (*convolve[3])(const float *const *rows, const float *taps, size_t n_taps, size_t count,
                        float *out);
    /* Splits 2 * pairs values: even[x] = in[2x], odd[x] = in[2x + 1]. */
    void (*deinterleave)(const float *in, size_t pairs, float *even, float *odd);
    /* Means of 2 x 2 blocks of two rows of `count` values. An odd last column is a block alone. */
    void (*halve)(const float *upper, const float *lower, size_t count, float *out);
    /* Both envelopes: `plus` is tuned to (+u, +v), and `minus` to (-u, +v). */
    void (*envelopes)(const float *ee, const float *eo, const float *oe, const float *oo,
                      size_t count, float *plus, float *minus);
    /* out[x] = the mean of the 3 x 3 block of `in` that starts at x, plus gain * extra[x]. Rows are
     * `stride` apart. `out` may be `in`. `spare` holds count + 2 values. */
    void (*box_plus)(const float *in, size_t stride, const float *extra, float gain, size_t count,
                     float *spare, float *out);
} txs_filter_kernels;

TXS_DECLARE_KERNELS(filter);

#endif
