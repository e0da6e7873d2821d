/* Kernels are plain C row loops, compiled once per CPU level. A family of them is a struct of
 * function pointers named txs_FAMILY_kernels:
 *
 *     TXS_DECLARE_KERNELS(filter);                  in its header
 *     TXS_DEFINE_KERNELS(filter) = {...};           in its source, all else there being static
 *     TXS_KERNELS(call, filter)->halve(...);        to use it
 *
 * Every level must round alike. So a float sum runs in TXS_LANES accumulators whatever the vector
 * width, and real and imaginary parts lie in separate rows, since gcc fuses interleaved products.
 */
#ifndef TXS_KERNELS_DISPATCH_H
#define TXS_KERNELS_DISPATCH_H

#include "texseg.h"

enum { TXS_LANES = 16 }; /* floats in the widest vector, that of AVX-512 */

#define TXS_DECLARE_KERNELS(family)                                                                \
    extern const txs_##family##_kernels txs_##family##_baseline, txs_##family##_avx2,              \
        txs_##family##_avx512

#define TXS_TABLE_NAME_(family, level) txs_##family##_##level
#define TXS_TABLE_NAME(family, level) TXS_TABLE_NAME_(family, level)
#define TXS_DEFINE_KERNELS(family)                                                                 \
    const txs_##family##_kernels TXS_TABLE_NAME(family, TXS_INSTRUCTION_SET)

#if defined(TXS_X86_DISPATCH) && defined(_WIN32)
#define TXS_KERNELS(call, family)                                                                  \
    ((call)->cpu == TEXSEG_CPU_AVX2 ? &txs_##family##_avx2 : &txs_##family##_baseline)
#elif defined(TXS_X86_DISPATCH)
#define TXS_KERNELS(call, family)                                                                  \
    ((call)->cpu == TEXSEG_CPU_AVX512 ? &txs_##family##_avx512                                     \
     : (call)->cpu == TEXSEG_CPU_AVX2 ? &txs_##family##_avx2                                       \
                                      : &txs_##family##_baseline)
#else
#define TXS_KERNELS(call, family) ((void)(call), &txs_##family##_baseline)
#endif

/* A loop over the accumulators. Left to unroll it first, gcc vectorises the outer loop instead. */
#if defined(__GNUC__) && !defined(__clang__)
#define TXS_EACH_OF(lane, count)                                                                   \
    _Pragma("GCC unroll 4") for (size_t lane = 0; lane < (count); lane++)
#else
#define TXS_EACH_OF(lane, count) for (size_t lane = 0; lane < (count); lane++)
#endif
#define TXS_EACH_LANE(lane) TXS_EACH_OF (lane, TXS_LANES)

#if defined(__GNUC__) || defined(__clang__)
#define TXS_PREFETCH(address) __builtin_prefetch(address)
#elif defined(_M_X64)
#include <xmmintrin.h>
#define TXS_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define TXS_PREFETCH(address) ((void)(address))
#endif

/* Asks for `bytes` that begin `offset` bytes from a place. They need not exist. */
static inline void txs_prefetch(const void *place, size_t offset, size_t bytes) {
    for (size_t i = 0; i < bytes; i += 64)
        TXS_PREFETCH((const void *)((uintptr_t)place + offset + i));
}

/* For a loop body that must be compiled anew for each constant passed to it. */
#ifdef __GNUC__
#define TXS_INLINE static inline __attribute__((always_inline))
#else
#define TXS_INLINE static __forceinline
#endif

#endif
