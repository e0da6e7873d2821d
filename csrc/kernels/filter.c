/* Separable filters, a row at a time. Cost: a product for each tap, or pair of symmetric taps. */
#include "kernels/filter.h"

#include "kernels/deinterleave.h"

/* Tap k's input at x: for symmetric taps, both of the rows that share it. */
TXS_INLINE float folded(const float *const *rows, size_t n_taps, txs_symmetry symmetry, size_t k,
                        size_t x) {
    return symmetry == TXS_EVEN  ? rows[k][x] + rows[n_taps - 1 - k][x]
           : symmetry == TXS_ODD ? rows[k][x] - rows[n_taps - 1 - k][x]
                                 : rows[k][x];
}

/* The sums of `width` columns stay in registers while the taps go by. A loop that only clears or
 * copies them would become a memset or memcpy through the stack, so the first tap starts them, and
 * 0 is added as they leave. */
TXS_INLINE void convolve_block(const float *const *rows, const float *taps, size_t n_taps,
                               txs_symmetry symmetry, size_t x, size_t width, float *restrict out) {
    size_t steps = symmetry == TXS_ASYMMETRIC ? n_taps : n_taps / 2, k = 0;
    float sums[32];
    if (symmetry == TXS_EVEN && n_taps % 2) {
        TXS_EACH_OF (i, width)
            sums[i] = taps[steps] * rows[steps][x + i];
    } else {
        TXS_EACH_OF (i, width)
            sums[i] = taps[0] * folded(rows, n_taps, symmetry, 0, x + i);
        k++;
    }
    for (; k < steps; k++)
        TXS_EACH_OF (i, width)
            sums[i] += taps[k] * folded(rows, n_taps, symmetry, k, x + i);
    TXS_EACH_OF (i, width)
        out[x + i] = sums[i] + 0.0f;
}

/* The last block of a row overlaps the one before it. */
#define CONVOLVE(name, symmetry)                                                                   \
    static void name(const float *const *rows, const float *taps, size_t n_taps, size_t count,     \
                     float *out) {                                                                 \
        if (count >= 32)                                                                           \
            for (size_t x = 0; x < count; x += 32)                                                 \
                convolve_block(rows, taps, n_taps, symmetry, x + 32 > count ? count - 32 : x, 32,  \
                               out);                                                               \
        else if (count >= 8)                                                                       \
            for (size_t x = 0; x < count; x += 8)                                                  \
                convolve_block(rows, taps, n_taps, symmetry, x + 8 > count ? count - 8 : x, 8,     \
                               out);                                                               \
        else                                                                                       \
            for (size_t x = 0; x < count; x++)                                                     \
                convolve_block(rows, taps, n_taps, symmetry, x, 1, out);                           \
    }

CONVOLVE(convolve_any, TXS_ASYMMETRIC)
CONVOLVE(convolve_even, TXS_EVEN)
CONVOLVE(convolve_odd, TXS_ODD)

static void halve(const float *upper, const float *lower, size_t count, float *restrict out) {
    size_t x = 0;
    for (; x + 8 <= count / 2; x += 8) {
        float sums[16], even[8], odd[8];
        for (size_t i = 0; i < 16; i++)
            sums[i] = upper[2 * x + i] + lower[2 * x + i];
        txs_deinterleave(sums, 8, even, odd);
        for (size_t i = 0; i < 8; i++)
            out[x + i] = 0.25f * (even[i] + odd[i]);
    }
    for (; x < count / 2; x++)
        out[x] = 0.25f * ((upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1]));
    if (count % 2)
        out[count / 2] = 0.5f * (upper[count - 1] + lower[count - 1]);
}

static void envelopes(const float *ee, const float *eo, const float *oe, const float *oo,
                      size_t count, float *restrict plus, float *restrict minus) {
    for (size_t x = 0; x < count; x++) {
        plus[x] = txs_envelope(ee[x], eo[x], oe[x], oo[x]);
        minus[x] = txs_envelope(ee[x], -eo[x], oe[x], -oo[x]);
    }
}

static void box_plus(const float *in, size_t stride, const float *extra, float gain, size_t count,
                     float *restrict spare, float *out) {
    for (size_t x = 0; x < count + 2; x++)
        spare[x] = in[x] + in[x + stride] + in[x + 2 * stride];
    for (size_t x = 0; x < count; x++)
        out[x] = (spare[x] + spare[x + 1] + spare[x + 2]) * (1.0f / 9.0f) + gain * extra[x];
}

TXS_DEFINE_KERNELS(filter) = {
    {convolve_any, convolve_even, convolve_odd}, txs_deinterleave, halve, envelopes, box_plus};
