/* Planes: values at every node of a pyramid level, stored in 16 bits, and the patches in which
 * tasks work on them as floats. A node of level l covers 2^l x 2^l pixels. */
#ifndef TXS_FEATURES_PLANES_H
#define TXS_FEATURES_PLANES_H

#include "features/grid.h"
#include "kernels/planes.h"

/* In standard deviations: values beyond it are compressed before they are stored, so as to fit. */
#define TXS_LINEAR_RANGE 4.0f

/* values[height][count][stride], in units of TXS_QUANTUM. */
typedef struct txs_planes {
    size_t level, height, width, count, stride;
    int16_t *values;
} txs_planes;

/* Allocates `count` planes for a level of an image. Check txs_ok before use. */
txs_planes txs_new_planes(txs_call *call, const txs_source *source, size_t level, size_t count);

static inline int16_t *txs_plane_row(const txs_planes *planes, size_t plane, size_t y) {
    return planes->values + (y * planes->count + plane) * planes->stride;
}

static inline float txs_plane_at(const txs_planes *planes, size_t plane, size_t y, size_t x) {
    return (float)txs_plane_row(planes, plane, y)[x] * TXS_QUANTUM;
}

/* A view of `count` planes, from `first`. */
txs_grid txs_grid_of_planes(const txs_planes *planes, size_t first, size_t count);

/* Allocates the next level of some planes, by txs_store_halved. */
bool txs_downsample_planes(txs_call *call, const txs_source *source, const txs_planes *fine,
                           txs_planes *coarse);

enum {
    TXS_PATCH_WIDTH = 128,
    TXS_PATCH_HEIGHT = 32, /* a dozen buffers of this size stay in the second-level cache */
    TXS_PATCH_HALO = 4,    /* nodes: two smoothings, a derivative and a halving reach this far */
    /* Floats of a buffer, with a spare row above and below for the ends of the filters. */
    TXS_PATCH_FLOATS = (TXS_PATCH_HEIGHT + 2 * TXS_PATCH_HALO + 2) *
        (TXS_PATCH_WIDTH + 2 * TXS_PATCH_HALO)
};

/* One task's rectangle of a level. A buffer for it is given by the address of its first own node.
 */
typedef struct txs_patch {
    const txs_planes_kernels *kernels;
    txs_span ys, xs;
    size_t rows, columns; /* rounded up to an even number, and to whole vectors */
    size_t stride;
} txs_patch;

static inline size_t txs_patch_count(const txs_planes *planes) {
    return txs_ceil_div(planes->height, TXS_PATCH_HEIGHT) *
           txs_ceil_div(planes->width, TXS_PATCH_WIDTH);
}

/* A patch of no size, which txs_place_patch then moves to where task `index` works. */
txs_patch txs_new_patch(const txs_call *call);
void txs_place_patch(txs_patch *patch, const txs_planes *planes, size_t index);

static inline size_t txs_patch_origin(const txs_patch *patch) {
    return (TXS_PATCH_HALO + 1) * patch->stride;
}

/* The buffer that lies in TXS_PATCH_FLOATS floats of `memory`. They must start out finite. */
static inline float *txs_patch_buffer(const txs_patch *patch, float *memory) {
    return memory + txs_patch_origin(patch);
}

/* The floats of a buffer that cover the patch and `halo` nodes about it. */
typedef struct txs_extent {
    ptrdiff_t first;
    size_t count;
} txs_extent;
txs_extent txs_patch_extent(const txs_patch *patch, size_t halo);

/* Reads a plane with `halo` nodes about the patch, mirrored beyond the level's edges. */
void txs_load_patch(const txs_patch *patch, const txs_planes *planes, size_t plane, size_t halo,
                    float *buffer);
void txs_store_patch(const txs_patch *patch, const float *buffer, const txs_planes *planes,
                     size_t plane);

/* The same two for a buffer that keeps the stored form. The patch must not be empty. */
void txs_load_stored(const txs_patch *patch, const txs_planes *planes, size_t plane, size_t halo,
                     int16_t *buffer);
void txs_copy_stored(const txs_patch *patch, const int16_t *buffer, const txs_planes *planes,
                     size_t plane);
/* Stores such a buffer, with a halo of 1, in the next level, filtered by [1 3 3 1] / 8 both ways.
 */
void txs_store_halved(const txs_patch *patch, const int16_t *buffer, const txs_planes *coarse,
                      size_t plane);

#endif
