/* Conversion of samples, with a loop for each dtype. Cost: linear. */
#include "kernels/pixels.h"

#include <float.h>
#include <math.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "runtime/elementary.h"

TXS_INLINE float clamp(float value) {
    return txs_clamp(value, TXS_VALUE_LIMIT);
}

TXS_INLINE float from_half(uint16_t half) {
    uint32_t magnitude = half & 0x7fffu, bits = (magnitude << 13) + (112u << 23);
    bits |= magnitude >= 0x7c00u ? 0x7f800000u : 0u;
    float value;
    memcpy(&value, &bits, sizeof value);
    value = magnitude < 0x0400u ? (float)(int32_t)magnitude * 0x1p-24f : value;
    return half & 0x8000u ? -value : value;
}

#define PLAIN(type, sample, pivot) (sample)
#define HALF(type, sample, pivot) from_half(sample)
#define PIVOTED(type, sample, pivot)                                                               \
    ((sample) >= (type)(pivot) ? (double)((uint64_t)(sample) - (pivot))                            \
                               : -(double)((pivot) - (uint64_t)(sample)))

/* Runs `statement` on each `sample`. Constant strides let grey, RGB and RGBA rows vectorise. */
#define EACH_AT(type, step, statement)                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        type sample;                                                                               \
        memcpy(&sample, samples + (ptrdiff_t)i * (ptrdiff_t)(step), sizeof sample);                \
        statement;                                                                                 \
    }
#define EACH(type, statement)                                                                      \
    if (stride == (ptrdiff_t)sizeof(type))                                                         \
        EACH_AT(type, sizeof(type), statement)                                                     \
    else if (stride == 3 * (ptrdiff_t)sizeof(type))                                                \
        EACH_AT(type, 3 * sizeof(type), statement)                                                 \
    else if (stride == 4 * (ptrdiff_t)sizeof(type))                                                \
        EACH_AT(type, 4 * sizeof(type), statement)                                                 \
    else                                                                                           \
        EACH_AT(type, stride, statement)

/* `real` is the narrowest type that holds a sample exactly. Small integers need no clamp. */
#define READERS(name, type, real, decode, limit)                                                   \
    static void name##_to_floats(const char *restrict samples, ptrdiff_t stride, size_t count,     \
                                 const txs_scale *scale, float *restrict out) {                    \
        const real offset = (real)scale->offset, gain = (real)scale->gain;                         \
        const uint64_t pivot = scale->pivot;                                                       \
        (void)pivot;                                                                               \
        EACH(type, out[i] = limit((float)(((real)decode(type, sample, pivot) - offset) * gain)))   \
    }                                                                                              \
    static void name##_to_doubles(const char *restrict samples, ptrdiff_t stride, size_t count,    \
                                  uint64_t pivot, double *restrict out) {                          \
        (void)pivot;                                                                               \
        EACH(type, out[i] = (double)decode(type, sample, pivot))                                   \
    }

READERS(any_uint8, uint8_t, float, PLAIN, )
READERS(int8, int8_t, float, PLAIN, )
READERS(uint16, uint16_t, float, PLAIN, )
READERS(int16, int16_t, float, PLAIN, )
READERS(uint32, uint32_t, double, PLAIN, clamp)
READERS(int32, int32_t, double, PLAIN, clamp)
READERS(uint64, uint64_t, double, PIVOTED, clamp)
READERS(int64, int64_t, double, PIVOTED, clamp)
READERS(float16, uint16_t, float, HALF, clamp)
READERS(float32, float, float, PLAIN, clamp)
READERS(float64, double, double, PLAIN, clamp)

/* Compilers take three times as long over one band of 8-bit RGB, the commonest input of all. */
static void uint8_to_floats(const char *samples, ptrdiff_t stride, size_t count,
                            const txs_scale *scale, float *out) {
    size_t done = 0;
#ifdef __AVX2__
    if (stride == 3 && count >= 8) {
        /* The second load ends at the eighth sample, so nothing past it is read. */
        const __m256i picks =
            _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 6, 9, 12, 15), _mm256_set1_epi32(-256));
        const __m256 offset = _mm256_set1_ps((float)scale->offset),
                     gain = _mm256_set1_ps((float)scale->gain);
        for (; done + 8 <= count; done += 8) {
            const char *first = samples + 3 * done;
            __m256i bytes = _mm256_setr_m128i(_mm_loadu_si128((const __m128i *)first),
                                              _mm_loadu_si128((const __m128i *)(first + 6)));
            __m256 values = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, picks));
            _mm256_storeu_ps(out + done, _mm256_mul_ps(_mm256_sub_ps(values, offset), gain));
        }
    }
#endif
    if (done < count)
        any_uint8_to_floats(samples + (ptrdiff_t)done * stride, stride, count - done, scale,
                            out + done);
}
#define uint8_to_doubles any_uint8_to_doubles

/* Compilers know these for byte swaps. */
TXS_INLINE uint16_t swap_16(uint16_t x) {
    return (uint16_t)(x << 8 | x >> 8);
}

TXS_INLINE uint32_t swap_32(uint32_t x) {
    return x << 24 | (x & 0xff00u) << 8 | (x >> 8 & 0xff00u) | x >> 24;
}

TXS_INLINE uint64_t swap_64(uint64_t x) {
    return (uint64_t)swap_32((uint32_t)x) << 32 | swap_32((uint32_t)(x >> 32));
}

#define SWAP_EACH(type, swap)                                                                      \
    EACH(type, sample = swap(sample); memcpy(out + i * sizeof sample, &sample, sizeof sample))

static void swap_bytes(const char *restrict samples, ptrdiff_t stride, size_t count, size_t size,
                       char *restrict out) {
    if (size == 1) {
        SWAP_EACH(uint8_t, )
    } else if (size == 2) {
        SWAP_EACH(uint16_t, swap_16)
    } else if (size == 4) {
        SWAP_EACH(uint32_t, swap_32)
    } else {
        SWAP_EACH(uint64_t, swap_64)
    }
}

static void read_mask(const uint8_t *restrict samples, ptrdiff_t stride, size_t count,
                      uint8_t *restrict valid) {
    EACH(uint8_t, valid[i] = sample != 0)
}

static void keep_finite(const double *restrict values, size_t count, uint8_t *restrict valid) {
    for (size_t i = 0; i < count; i++)
        valid[i] &= fabs(values[i]) <= DBL_MAX;
}

static size_t count_valid(const uint8_t *valid, size_t count) {
    enum { BLOCK = 224 }; /* whole vectors whose sum fits a byte */
    size_t total = 0, i = 0;
    for (; i + BLOCK <= count; i += BLOCK) {
        uint8_t part = 0;
        for (size_t k = 0; k < BLOCK; k++)
            part += valid[i + k];
        total += part;
    }
    for (; i < count; i++)
        total += valid[i];
    return total;
}

static double sum(const double *values, size_t count) {
    double total = 0.0;
    size_t i = 0;
    if (count >= TXS_LANES) {
        double lanes[TXS_LANES] = {0.0};
        for (; i + TXS_LANES <= count; i += TXS_LANES)
            TXS_EACH_LANE (lane)
                lanes[lane] += values[i + lane];
        for (size_t lane = 0; lane < 4; lane++)
            lanes[lane] = (lanes[lane] + lanes[lane + 4]) + (lanes[lane + 8] + lanes[lane + 12]);
        total = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    }
    for (; i < count; i++)
        total += values[i];
    return total;
}

#define BY_DTYPE(job)                                                                              \
    {uint8_##job,  int8_##job,  uint16_##job,  int16_##job,   uint32_##job, int32_##job,           \
     uint64_##job, int64_##job, float16_##job, float32_##job, float64_##job}

TXS_DEFINE_KERNELS(pixels) = {
    BY_DTYPE(to_floats), BY_DTYPE(to_doubles), swap_bytes, read_mask, keep_finite, count_valid, sum,
};
