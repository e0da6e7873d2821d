/* Contexts: the caller's choices of allocator, threads, CPU level and progress callback. */
#define _DEFAULT_SOURCE /* madvise */
#include "runtime/context.h"

#include <stdlib.h>
#ifdef __linux__
#include <stdatomic.h>
#include <sys/mman.h>
#elif defined(_WIN32)
#include <windows.h>
#endif

#ifdef MADV_POPULATE_WRITE
/* Maps fresh pages in one go, since they are soon written and a fault for each is slower. The heap
 * grows upwards, so a block whose last whole page is mapped has been used before. */
static void populate(char *memory, size_t bytes, size_t page) {
    char *first = memory - (uintptr_t)memory % page;
    unsigned char mapped;
    if (mincore(first + (bytes / page - 1) * page, page, &mapped) || !(mapped & 1))
        madvise(first, bytes, MADV_POPULATE_WRITE);
}
#endif

static void *system_allocate(void *user, size_t bytes) {
    (void)user;
    char *memory = malloc(bytes);
#ifdef MADV_HUGEPAGE
    /* Faulting a large plane in 4 KiB at a time costs more than filtering it. */
    const size_t page = 4096, large = (size_t)4 << 20;
    if (memory && bytes >= large) {
        size_t skip = page - (uintptr_t)memory % page;
        madvise(memory + skip, bytes - skip, MADV_HUGEPAGE);
    }
#endif
#ifdef MADV_POPULATE_WRITE
    if (memory && bytes >= 32 * page && bytes < large)
        populate(memory, bytes, page);
#endif
    return memory;
}

/* glibc returns free memory to the system once it exceeds twice the largest block yet freed (see
 * mallopt(3)). A small image, tile or slice would then get all its pages afresh, at a fifth of its
 * time. Freeing one large block, which is never touched, raises that limit to 48 MB. It changes
 * nothing in a program that has set the limit itself. */
static void keep_freed_memory(void) {
#if defined(__linux__) && defined(__GLIBC__)
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&done)) {
        void *volatile block = malloc((size_t)24 << 20);
        free(block);
    }
#endif
}

static void system_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static texseg_cpu_level best_cpu_level(void) {
#if defined(TXS_X86_DISPATCH) && defined(_WIN32)
    if (IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE))
        return TEXSEG_CPU_AVX2;
#elif defined(TXS_X86_DISPATCH)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        /* No kernel needs VBMI2. It marks the CPUs, from Ice Lake and Zen 4 on, that keep their
         * clock rate under AVX-512. Earlier ones would slow down all the code between kernels. */
        int wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                   __builtin_cpu_supports("avx512vbmi2");
        return wide ? TEXSEG_CPU_AVX512 : TEXSEG_CPU_AVX2;
    }
#endif
    return TEXSEG_CPU_BASELINE;
}

const char *texseg_version(void) {
    return TEXSEG_VERSION_TEXT;
}

const char *texseg_status_name(texseg_status status) {
    switch (status) {
    case TEXSEG_OK:
        return "ok";
    case TEXSEG_INVALID_ARGUMENT:
        return "invalid argument";
    case TEXSEG_OUT_OF_MEMORY:
        return "out of memory";
    case TEXSEG_CANCELLED:
        return "cancelled";
    }
    return "unknown status";
}

texseg_context *texseg_context_create(const texseg_allocator *allocator) {
    texseg_allocator chosen = {system_allocate, system_release, NULL};
    if (allocator)
        chosen = *allocator;
    else
        keep_freed_memory();
    if (!chosen.allocate || !chosen.release)
        return NULL;
    /* The allocator promises no alignment, so the context records where its block began. */
    char *block = chosen.allocate(chosen.user, sizeof(texseg_context) + 16);
    if (!block)
        return NULL;
    size_t skip = 16 - (uintptr_t)block % 16;
    block[skip - 1] = (char)skip;
    texseg_context *context = (texseg_context *)(void *)(block + skip);
    *context = (texseg_context){.allocator = chosen, .threads = 1, .cpu = best_cpu_level()};
    return context;
}

void texseg_context_destroy(texseg_context *context) {
    char *start = (char *)context;
    texseg_context_keep_memory(context, 0);
    if (context)
        context->allocator.release(context->allocator.user, start - start[-1]);
}

void texseg_context_set_threads(texseg_context *context, size_t threads) {
    if (threads > TEXSEG_MAX_THREADS)
        threads = TEXSEG_MAX_THREADS;
    if (context)
        context->threads = threads ? threads : 1;
}

texseg_cpu_level texseg_context_cap_cpu(texseg_context *context, texseg_cpu_level cap) {
    texseg_cpu_level best = best_cpu_level(), level = (unsigned)cap < (unsigned)best ? cap : best;
    if (context)
        context->cpu = level;
    return level;
}

void texseg_context_set_progress(texseg_context *context, texseg_progress progress, void *user) {
    if (context) {
        context->progress = progress;
        context->progress_user = user;
    }
}

double texseg_context_share_done(const texseg_context *context) {
    return context ? context->share_done : 0.0;
}

const char *texseg_context_message(const texseg_context *context) {
    return context ? context->message : "the context is NULL";
}
