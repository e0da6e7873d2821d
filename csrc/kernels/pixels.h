/* Kernels that turn the caller's samples, of any type and stride, into floats or doubles. */
#ifndef TXS_KERNELS_PIXELS_H
#define TXS_KERNELS_PIXELS_H

#include "kernels/dispatch.h"

enum { TXS_DTYPES = TEXSEG_FLOAT64 + 1 };

/* Floats are clamped to this, so that sums of squares cannot overflow. */
#define TXS_VALUE_LIMIT 1e9f

/* value = (sample - pivot - offset) * gain. The pivot serves 64-bit integers alone, which a double
 * cannot hold: it has a sample's bits, and is subtracted exactly. */
typedef struct txs_scale {
    double offset, gain;
    uint64_t pivot;
} txs_scale;

typedef struct txs_pixels_kernels {
    void (*to_floats[TXS_DTYPES])(const char *samples, ptrdiff_t stride, size_t count,
                                  const txs_scale *scale, float *out);
    /* Applies the pivot only. */
    void (*to_doubles[TXS_DTYPES])(const char *samples, ptrdiff_t stride, size_t count,
                                   uint64_t pivot, double *out);
    /* Packs samples of `size` bytes, reversing the bytes of each. */
    void (*swap_bytes)(const char *samples, ptrdiff_t stride, size_t count, size_t size, char *out);
    /* valid = mask != 0 */
    void (*read_mask)(const uint8_t *mask, ptrdiff_t stride, size_t count, uint8_t *valid);
    /* Clears `valid` where a value is NaN or infinite. */
    void (*keep_finite)(const double *values, size_t count, uint8_t *valid);
    size_t (*count_valid)(const uint8_t *valid, size_t count);
    double (*sum)(const double *values, size_t count);
} txs_pixels_kernels;

TXS_DECLARE_KERNELS(pixels);

#endif
