/* Splitting even and odd values, which every kind of downsampling begins with. */
#ifndef TXS_KERNELS_DEINTERLEAVE_H
#define TXS_KERNELS_DEINTERLEAVE_H

#include "kernels/dispatch.h"
#ifdef __AVX2__
#include <immintrin.h>

TXS_INLINE __m256 txs_in_order(__m256 mixed) {
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(mixed), 0xd8));
}
#endif

/* even[x] = in[2x] and odd[x] = in[2x + 1]. Left to itself, gcc does this more slowly with AVX2
 * than without. */
TXS_INLINE void txs_deinterleave(const float *restrict in, size_t pairs, float *restrict even,
                                 float *restrict odd) {
    size_t x = 0;
#ifdef __AVX2__
    for (; x + 8 <= pairs; x += 8) {
        __m256 a = _mm256_loadu_ps(in + 2 * x), b = _mm256_loadu_ps(in + 2 * x + 8);
        _mm256_storeu_ps(even + x, txs_in_order(_mm256_shuffle_ps(a, b, 0x88)));
        _mm256_storeu_ps(odd + x, txs_in_order(_mm256_shuffle_ps(a, b, 0xdd)));
    }
#endif
    for (; x < pairs; x++) {
        even[x] = in[2 * x];
        odd[x] = in[2 * x + 1];
    }
}

#endif
