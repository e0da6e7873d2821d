/* Kernels on planes: arrays that hold one value a pixel, row after row.
 *
 * A filter runs over `count` consecutive floats and finds the rows above and below `stride` away,
 * so one loop covers a whole patch and no row has a scalar tail. Outputs overlap no input, unless
 * the kernel has only one array. */
#ifndef TXS_KERNELS_PLANES_H
#define TXS_KERNELS_PLANES_H

#include "kernels/dispatch.h"

/* Stored planes hold int16_t multiples of this, and so values within ±16. */
#define TXS_QUANTUM 0x1p-11f
enum { TXS_ONE = 1 << 11 }; /* as it is stored */

enum {
    TXS_STRIP_WIDTH = 256,                /* the most nodes of a strip, at its finest level */
    TXS_ROW_STRIDE = TXS_STRIP_WIDTH + 24 /* values from plane to plane of a strip's row */
};

/* A row that lies between two others: before + share * (after - before). */
typedef struct txs_blend {
    const float *before, *after;
    float share;
} txs_blend;

/* The extent of a block of rows, and the steps from row to row in its input and output. */
typedef struct txs_block_shape {
    size_t rows, columns, in_stride, out_stride;
} txs_block_shape;

/* The outputs of `local_shape`. With the gradient (gx, gy) and the Hessian H: */
enum {
    TXS_ROOT_SLOPE,     /* √|g| */
    TXS_HIGH_CURVATURE, /* the larger eigenvalue of H, which is high along a dark line */
    TXS_LOW_CURVATURE,  /* the smaller one, which is low along a bright line */
    TXS_SLOPE,          /* |g| */
    TXS_SKEW,           /* half the gap between the eigenvalues */
    TXS_COSINE,         /* |g| cos 2θ, for the gradient's direction θ */
    TXS_SINE,           /* |g| sin 2θ */
    TXS_SHAPE_PLANES
};

typedef struct txs_planes_kernels {
    /* To 16 bits, after a gain that is TXS_ONE for stored planes. Values out of range saturate. */
    void (*pack)(const float *in, float gain, txs_block_shape shape, int16_t *out);
    void (*unpack)(const int16_t *in, txs_block_shape shape, float *out);
    /* Leaves values within ±range alone, and takes the logarithm of any excess. */
    void (*compress)(float *values, float range, size_t count);
    /* The binomial filter [1 2 1] / 4, both ways. */
    void (*smooth)(const float *in, size_t stride, size_t count, float *out);
    void (*local_shape)(const float *in, size_t stride, size_t count,
                        float *const out[TXS_SHAPE_PLANES]);
    /* out = (a - b) * scale. `b` and `scale` may each be NULL. */
    void (*subtract)(const float *a, const float *b, const float *scale, size_t count, float *out);
    void (*absolute)(float *values, size_t count);
    /* values = ln(|values| + floor) */
    void (*logarithm)(float *values, float floor, size_t count);
    /* Divides `cosine` and `sine` by slope + floor, and replaces `slope` by their length. */
    void (*coherence)(float *cosine, float *sine, float *slope, float floor, size_t count);
    /* The share of each value that falls in one bin of a histogram with triangular bins, whose
     * centres are first + k * TXS_ONE. The outer bins take all that lies beyond them. */
    void (*soft_bin)(const int16_t *in, int16_t first, size_t bin, size_t bins, size_t count,
                     int16_t *out);
    void (*blend)(txs_blend rows, txs_block_shape shape, float *out);
    /* Filters by [1 3 3 1] / 8 both ways, and halves. The shape is that of the output, whose
     * columns are a multiple of 8. It reads one node all about the input, and up to 17 to its
     * right. */
    void (*downsample)(const int16_t *in, txs_block_shape shape, int16_t *out);
    /* Doubles each row, of whole vectors, by linear interpolation. It reads one value before and
     * after the row. */
    void (*upsample)(const float *in, txs_block_shape shape, float *out);
    /* sums += weight * in, and squares += weight * in². */
    void (*add_moments)(const float *in, float weight, size_t count, float *sums, float *squares);
} txs_planes_kernels;

TXS_DECLARE_KERNELS(planes);

#endif
