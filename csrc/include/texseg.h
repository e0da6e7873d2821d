/* texseg: split an image into regions of like texture. Valid as C99 and as C++.
 *
 * Ownership. The caller owns every buffer that it passes, outputs included. The library keeps no
 * pointer to them after a call, and never writes to an input. Outputs are packed row by row.
 *
 * Threads. There is no global state. A context serves one call at a time; any number of contexts
 * may work at once, on the same inputs too. Threads started by a call have ended when it returns,
 * so fork() is safe between calls. Callbacks run only on the calling thread.
 *
 * Errors. Nothing prints or aborts. After a status other than TEXSEG_OK the outputs are undefined,
 * nothing has leaked, the context still works, and texseg_context_message() names the cause.
 *
 * Results are identical at every thread count and CPU level.
 */
#ifndef TEXSEG_H
#define TEXSEG_H

#include <stddef.h>
#include <stdint.h>

#if defined(TEXSEG_EXPORTING) && defined(_WIN32)
#define TEXSEG_API __declspec(dllexport)
#elif defined(TEXSEG_EXPORTING) && defined(__GNUC__)
#define TEXSEG_API __attribute__((visibility("default")))
#else
#define TEXSEG_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define TEXSEG_MAX_BANDS 1024
#define TEXSEG_MAX_THREADS 256

/* ---- Statuses and contexts ---- */

typedef enum texseg_status {
    TEXSEG_OK = 0,
    TEXSEG_INVALID_ARGUMENT,
    TEXSEG_OUT_OF_MEMORY,
    TEXSEG_CANCELLED
} texseg_status;

typedef enum texseg_cpu_level {
    TEXSEG_CPU_BASELINE = 0,
    TEXSEG_CPU_AVX2,
    TEXSEG_CPU_AVX512
} texseg_cpu_level;

/* `allocate` returns NULL on failure. No alignment is needed. */
typedef struct texseg_allocator {
    void *(*allocate)(void *user, size_t bytes);
    void (*release)(void *user, void *memory);
    void *user;
} texseg_allocator;

/* Told the stage's name and the share of it that is done. Returns nonzero to cancel. */
typedef int (*texseg_progress)(void *user, const char *stage, double done);

typedef struct texseg_context texseg_context;

/* Both return static strings. */
TEXSEG_API const char *texseg_version(void);
TEXSEG_API const char *texseg_status_name(texseg_status status);

/* A context with one thread and the best CPU level, or NULL if memory is short. The allocator is
 * copied; NULL means malloc and free. */
TEXSEG_API texseg_context *texseg_context_create(const texseg_allocator *allocator);
TEXSEG_API void texseg_context_destroy(texseg_context *context);

/* The most threads that a call may use, its caller included. Clamped to 1..TEXSEG_MAX_THREADS. */
TEXSEG_API void texseg_context_set_threads(texseg_context *context, size_t threads);
/* Uses no level above `cap`. Returns the level now in use. */
TEXSEG_API texseg_cpu_level texseg_context_cap_cpu(texseg_context *context, texseg_cpu_level cap);
TEXSEG_API void texseg_context_set_progress(texseg_context *context, texseg_progress progress,
                                            void *user);
/* Why the last call failed, or "". The context owns the text, until its next call. */
TEXSEG_API const char *texseg_context_message(const texseg_context *context);

/* ---- Images ---- */

typedef enum texseg_dtype {
    TEXSEG_UINT8 = 0,
    TEXSEG_INT8,
    TEXSEG_UINT16,
    TEXSEG_INT16,
    TEXSEG_UINT32,
    TEXSEG_INT32,
    TEXSEG_UINT64,
    TEXSEG_INT64,
    TEXSEG_FLOAT16,
    TEXSEG_FLOAT32,
    TEXSEG_FLOAT64
} texseg_dtype;

/* A view of the caller's pixels. Strides are in bytes and may be negative, zero or unaligned.
 * A pixel counts if its mask byte is nonzero and all its bands are finite. */
typedef struct texseg_image {
    const void *data;
    texseg_dtype dtype;
    int byte_swapped; /* nonzero if the byte order is not this machine's */
    size_t height, width, bands;
    ptrdiff_t row_stride, column_stride, band_stride;
    const uint8_t *mask; /* NULL for none */
    ptrdiff_t mask_row_stride, mask_column_stride;
} texseg_image;

/* A view of packed pixels with interleaved bands and no mask. */
TEXSEG_API texseg_image texseg_packed_image(const void *data, texseg_dtype dtype, size_t height,
                                            size_t width, size_t bands);

/* Writes valid[height][width]: 1 where a pixel counts, else 0. */
TEXSEG_API texseg_status texseg_valid_pixels(texseg_context *context, const texseg_image *image,
                                             uint8_t *valid);

/* ---- Label images: uint16_t[height][width], 0 for masked or unassigned ---- */

/* Writes areas[id_limit] and means[id_limit][bands] for the ids below `id_limit`, which must be
 * all that occur. The means of id 0 and of absent ids are 0. */
TEXSEG_API texseg_status texseg_class_means(texseg_context *context, const texseg_image *image,
                                            const uint16_t *labels, size_t id_limit,
                                            uint64_t *areas, double *means);

/* Numbers the 8-connected regions of equal nonzero label from 1, in the order of their first
 * pixels. Writes regions[height][width], 0 where the label is 0, and their count. */
TEXSEG_API texseg_status texseg_connected_regions(texseg_context *context, const uint16_t *labels,
                                                  size_t height, size_t width, uint32_t *regions,
                                                  size_t *count);

#ifdef __cplusplus
}
#endif

#endif
