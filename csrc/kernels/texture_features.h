/* Kernels that extract features from a row of pixels. Each adds its values to rows of `sums`, so
 * that calls for successive rows sum them down a cell. They read one pixel around. */
#ifndef TXS_KERNELS_TEXTURE_FEATURES_H
#define TXS_KERNELS_TEXTURE_FEATURES_H

#include <math.h>
#include <string.h>

#include "kernels/dispatch.h"

enum {
    TXS_ROW = 128,      /* the most pixels in one call */
    TXS_DIRECTIONS = 4, /* across, down, and along the two diagonals */
    /* How many values each kernel gives. derivatives.h defines them. */
    TXS_INTENSITIES = 5,
    TXS_DERIVATIVES = 13,
    TXS_MAGNITUDES = 2 * TXS_DIRECTIONS,
    TXS_CHROMA_DERIVATIVES = 2,
    /* Two places among the derivatives. */
    TXS_LAPLACIAN = 2 * TXS_DIRECTIONS,
    TXS_LAPLACIAN_SIGN = TXS_DERIVATIVES - 1,
    /* The pointwise features are those that a single pixel has too: the intensities, and the
     * derivatives of octaves 0 and 1. They come first among the features of each channel. */
    TXS_POINTWISE_LUMINANCE = TXS_INTENSITIES + 2 * TXS_DERIVATIVES,
    TXS_POINTWISE_CHROMA = 1 + 2 * TXS_CHROMA_DERIVATIVES
};

/* In standard deviations of the image. Differences well below it count as none. */
#define TXS_NOISE_FLOOR 0.02f

/* log2(1 + |x| / TXS_NOISE_FLOOR), exact at powers of two and linear between them. */
static inline float txs_log_magnitude(float x) {
    float lifted = fabsf(x) * (1.0f / TXS_NOISE_FLOOR) + 1.0f;
    int32_t bits;
    memcpy(&bits, &lifted, sizeof bits);
    return (float)(bits - 0x3f800000) * 0x1p-23f;
}

/* The inverse of txs_log_magnitude, in units of TXS_NOISE_FLOOR. */
static inline float txs_magnitude_of_log(float log_magnitude) {
    int32_t bits =
        (int32_t)((log_magnitude > 0.0f && log_magnitude < 100.0f ? log_magnitude : 0.0f) *
                  0x1p23f) +
        0x3f800000;
    float lifted;
    memcpy(&lifted, &bits, sizeof lifted);
    return lifted - 1.0f;
}

typedef float txs_sums[TXS_ROW];

enum { TXS_ENVELOPE_TAPS = 8, TXS_ENVELOPES = 6 };

/* The first half of the taps: [the low or high band][even or odd]. */
typedef struct txs_quadrature {
    float taps[2][2][TXS_ENVELOPE_TAPS / 2];
} txs_quadrature;

typedef struct txs_texture_features_kernels {
    void (*intensities)(const float *row, size_t count, txs_sums *sums);
    void (*derivatives)(const float *row, size_t stride, size_t count, txs_sums *sums);
    void (*magnitudes)(const float *row, size_t stride, size_t count, txs_sums *sums);
    void (*chroma_derivatives)(const float *row, size_t stride, size_t count, txs_sums *sums);
    /* Two sums: the product of the gradients of `row` and `other`, and the square of the first. */
    void (*gradient_products)(const float *row, const float *other, size_t stride, size_t count,
                              txs_sums *sums);
    /* Six envelopes, at each of `count` second pixels. It reads 3 pixels before, and 5 after. */
    void (*envelopes)(const txs_quadrature *bank, const float *row, size_t stride, size_t count,
                      txs_sums *sums);
    /* Keeps the lowest value in sums[0] and the highest in sums[1]. */
    void (*extremes)(const float *row, size_t count, txs_sums *sums);
    /* out[cell * step + k] = `scale` times the sum of sums[k] over each `side` (1, 2, 4 or 8)
     * columns, for k below `kinds`. Then clears those sums, in whole vectors. */
    void (*pool)(txs_sums *sums, size_t kinds, size_t side, size_t cells, float scale, float *out,
                 size_t step);
    /* A row of the next octave: weights of 1 3 3 1 over four rows, then over 2x - 1 to 2x + 2.
     * `work` is room for 4 * count + 8. */
    void (*downsample)(const float *const rows[4], size_t count, float *work, float *out);
} txs_texture_features_kernels;

TXS_DECLARE_KERNELS(texture_features);

#endif
