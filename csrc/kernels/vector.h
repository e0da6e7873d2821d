/* The vector instructions that compilers do not find in plain C: blocks of sums that stay in
 * registers, and arithmetic on pairs of 16-bit integers. Each has the same result on every CPU.
 *
 *     vec    VEC_WIDTH floats
 *     ivec   VEC_WIDTH integers of 32 bits, or as many pairs of 16 bits
 *
 *     vec_max(a, b)             a > b ? a : b, and vec_min likewise
 *     vec_store_zipped(p, a, b) p[2i] = a[i] and p[2i + 1] = b[i]
 *     vec_round(a)              to the nearest integer, or the even one. `a` must fit 32 bits
 *     ivec_splat_pair(p)        p[0] and p[1] in every pair
 *     ivec_zip(a, b)            the pairs a[i], b[i]
 *     ivec_dot(a, b)            the dot product of each pair. Like ivec_add, it wraps
 *     ivec_store_narrow(p, a, b) writes a and then b in 16 bits, saturated
 */
#ifndef TXS_KERNELS_VECTOR_H
#define TXS_KERNELS_VECTOR_H

#include <math.h>
#include <string.h>

#include "kernels/dispatch.h"

/* clang-format off */
#if defined(__SSE2__) || defined(_M_X64)
#include <immintrin.h>

#ifdef __AVX2__
enum { VEC_WIDTH = 8 };
typedef __m256 vec;
typedef __m256i ivec;
#define X86(name) _mm256_##name
#define X86_WHOLE(name) _mm256_##name##_si256
#else
enum { VEC_WIDTH = 4 };
typedef __m128 vec;
typedef __m128i ivec;
#define X86(name) _mm_##name
#define X86_WHOLE(name) _mm_##name##_si128
#endif

TXS_INLINE vec vec_load(const float *p) { return X86(loadu_ps)(p); }
TXS_INLINE void vec_store(float *p, vec a) { X86(storeu_ps)(p, a); }
TXS_INLINE vec vec_splat(float x) { return X86(set1_ps)(x); }
TXS_INLINE vec vec_add(vec a, vec b) { return X86(add_ps)(a, b); }
TXS_INLINE vec vec_sub(vec a, vec b) { return X86(sub_ps)(a, b); }
TXS_INLINE vec vec_mul(vec a, vec b) { return X86(mul_ps)(a, b); }
TXS_INLINE vec vec_max(vec a, vec b) { return X86(max_ps)(a, b); }
TXS_INLINE vec vec_min(vec a, vec b) { return X86(min_ps)(a, b); }
TXS_INLINE ivec vec_round(vec a) { return X86(cvtps_epi32)(a); }
TXS_INLINE vec ivec_to_floats(ivec a) { return X86(cvtepi32_ps)(a); }
TXS_INLINE ivec ivec_load(const void *p) { return X86_WHOLE(loadu)(p); }
TXS_INLINE void ivec_store(void *p, ivec a) { X86_WHOLE(storeu)(p, a); }
TXS_INLINE ivec ivec_splat(int32_t x) { return X86(set1_epi32)(x); }
TXS_INLINE ivec ivec_add(ivec a, ivec b) { return X86(add_epi32)(a, b); }
TXS_INLINE ivec ivec_dot(ivec a, ivec b) { return X86(madd_epi16)(a, b); }
TXS_INLINE ivec ivec_shift_right(ivec a, int bits) { return X86(srai_epi32)(a, bits); }

#ifdef __AVX2__
TXS_INLINE void vec_store_zipped(float *p, vec a, vec b) {
    vec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    vec_store(p, _mm256_permute2f128_ps(low, high, 0x20));
    vec_store(p + VEC_WIDTH, _mm256_permute2f128_ps(low, high, 0x31));
}
TXS_INLINE ivec ivec_zip(const void *a, const void *b) {
    return _mm256_or_si256(_mm256_cvtepu16_epi32(_mm_loadu_si128(a)),
                           _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(b)), 16));
}
TXS_INLINE void ivec_store_narrow(int16_t *p, ivec a, ivec b) {
    ivec_store(p, _mm256_permute4x64_epi64(_mm256_packs_epi32(a, b), 0xd8));
}
#else
TXS_INLINE void vec_store_zipped(float *p, vec a, vec b) {
    vec_store(p, _mm_unpacklo_ps(a, b));
    vec_store(p + VEC_WIDTH, _mm_unpackhi_ps(a, b));
}
TXS_INLINE ivec ivec_zip(const void *a, const void *b) {
    return _mm_unpacklo_epi16(_mm_loadu_si64(a), _mm_loadu_si64(b));
}
TXS_INLINE void ivec_store_narrow(int16_t *p, ivec a, ivec b) {
    ivec_store(p, _mm_packs_epi32(a, b));
}
#endif

#elif defined(__AARCH64EL__) || defined(_M_ARM64)
#include <arm_neon.h>

enum { VEC_WIDTH = 4 };
typedef float32x4_t vec;
typedef int32x4_t ivec;

TXS_INLINE vec vec_load(const float *p) { return vld1q_f32(p); }
TXS_INLINE void vec_store(float *p, vec a) { vst1q_f32(p, a); }
TXS_INLINE vec vec_splat(float x) { return vdupq_n_f32(x); }
TXS_INLINE vec vec_add(vec a, vec b) { return vaddq_f32(a, b); }
TXS_INLINE vec vec_sub(vec a, vec b) { return vsubq_f32(a, b); }
TXS_INLINE vec vec_mul(vec a, vec b) { return vmulq_f32(a, b); }
TXS_INLINE vec vec_max(vec a, vec b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
TXS_INLINE vec vec_min(vec a, vec b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
TXS_INLINE ivec vec_round(vec a) { return vcvtnq_s32_f32(a); }
TXS_INLINE vec ivec_to_floats(ivec a) { return vcvtq_f32_s32(a); }
TXS_INLINE ivec ivec_load(const void *p) { return vreinterpretq_s32_s16(vld1q_s16(p)); }
TXS_INLINE void ivec_store(void *p, ivec a) { vst1q_s16(p, vreinterpretq_s16_s32(a)); }
TXS_INLINE ivec ivec_splat(int32_t x) { return vdupq_n_s32(x); }
TXS_INLINE ivec ivec_add(ivec a, ivec b) {
    return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
}
TXS_INLINE ivec ivec_dot(ivec a, ivec b) {
    int16x8_t x = vreinterpretq_s16_s32(a), y = vreinterpretq_s16_s32(b);
    return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}
TXS_INLINE ivec ivec_shift_right(ivec a, int bits) { return vshlq_s32(a, vdupq_n_s32(-bits)); }
TXS_INLINE void vec_store_zipped(float *p, vec a, vec b) {
    vec_store(p, vzip1q_f32(a, b));
    vec_store(p + VEC_WIDTH, vzip2q_f32(a, b));
}
TXS_INLINE ivec ivec_zip(const void *a, const void *b) {
    int16x4_t x = vld1_s16(a), y = vld1_s16(b);
    return vreinterpretq_s32_s16(vzip1q_s16(vcombine_s16(x, x), vcombine_s16(y, y)));
}
TXS_INLINE void ivec_store_narrow(int16_t *p, ivec a, ivec b) {
    vst1q_s16(p, vqmovn_high_s32(vqmovn_s32(a), b));
}

#else
enum { VEC_WIDTH = 1 };
typedef float vec;
typedef int32_t ivec;

TXS_INLINE vec vec_load(const float *p) { return *p; }
TXS_INLINE void vec_store(float *p, vec a) { *p = a; }
TXS_INLINE vec vec_splat(float x) { return x; }
TXS_INLINE vec vec_add(vec a, vec b) { return a + b; }
TXS_INLINE vec vec_sub(vec a, vec b) { return a - b; }
TXS_INLINE vec vec_mul(vec a, vec b) { return a * b; }
TXS_INLINE vec vec_max(vec a, vec b) { return a > b ? a : b; }
TXS_INLINE vec vec_min(vec a, vec b) { return a < b ? a : b; }
TXS_INLINE ivec vec_round(vec a) { return (ivec)rintf(a); }
TXS_INLINE vec ivec_to_floats(ivec a) { return (vec)a; }
TXS_INLINE ivec ivec_load(const void *p) { ivec a; memcpy(&a, p, sizeof a); return a; }
TXS_INLINE void ivec_store(void *p, ivec a) { memcpy(p, &a, sizeof a); }
TXS_INLINE ivec ivec_splat(int32_t x) { return x; }
TXS_INLINE ivec ivec_add(ivec a, ivec b) { return (ivec)((uint32_t)a + (uint32_t)b); }
TXS_INLINE ivec ivec_dot(ivec a, ivec b) {
    return ivec_add((int16_t)a * (int16_t)b, (a >> 16) * (b >> 16));
}
TXS_INLINE ivec ivec_shift_right(ivec a, int bits) { return a >> bits; }
TXS_INLINE void vec_store_zipped(float *p, vec a, vec b) { p[0] = a, p[1] = b; }
TXS_INLINE ivec ivec_zip(const int16_t *a, const int16_t *b) {
    return ivec_load((int16_t[]){*a, *b});
}
TXS_INLINE void ivec_store_narrow(int16_t *p, ivec a, ivec b) {
    p[0] = (int16_t)(a < INT16_MIN ? INT16_MIN : a < INT16_MAX ? a : INT16_MAX);
    p[1] = (int16_t)(b < INT16_MIN ? INT16_MIN : b < INT16_MAX ? b : INT16_MAX);
}
#endif
/* clang-format on */

TXS_INLINE ivec ivec_splat_pair(const int16_t *p) {
    int32_t pair;
    memcpy(&pair, p, sizeof pair);
    return ivec_splat(pair);
}

/* sum + a * b, rounded twice. */
TXS_INLINE vec vec_add_product(vec sum, vec a, vec b) {
    return vec_add(sum, vec_mul(a, b));
}

TXS_INLINE vec vec_rectify(vec a) {
    return vec_max(a, vec_splat(0.0f));
}

/* Writes a and then b in 16 bits, rounded and saturated. */
TXS_INLINE void vec_store_rounded(int16_t *p, vec a, vec b) {
    vec most = vec_splat(INT16_MAX);
#if !defined(__SSE2__) && !defined(_M_X64) /* there all that is too low rounds to INT32_MIN */
    a = vec_max(vec_min(a, most), vec_splat(INT16_MIN));
    b = vec_max(vec_min(b, most), vec_splat(INT16_MIN));
#endif
    ivec_store_narrow(p, vec_round(vec_min(a, most)), vec_round(vec_min(b, most)));
}

#endif
