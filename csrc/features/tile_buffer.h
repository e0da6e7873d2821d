/* A tile of working pixels in every channel, with its pyramid. One task fills it and reads it, so
 * no float copy of the whole image is ever made. */
#ifndef TXS_FEATURES_TILE_BUFFER_H
#define TXS_FEATURES_TILE_BUFFER_H

#include "features/preprocessing.h"
#include "kernels/filter.h"
#include "kernels/planes.h"

enum {
    TXS_TILE_SIDE = TXS_BLOCK_SIDE + 2 * 3 * TXS_CELL, /* a block and the widest halo, of 3 cells */
    TXS_TILE_CHANNEL = TXS_TILE_SIDE * TXS_TILE_SIDE * 4 / 3, /* floats, for all octaves */
    TXS_OCTAVES = 4 /* octave k has 1 / 2^k of the working resolution */
};

/* Above octave 0, the outermost ring of pixels is inexact. */
typedef struct txs_tile_buffer {
    const txs_texture_features_kernels *kernels;
    const txs_filter_kernels *filters;
    const txs_planes_kernels *planes;
    txs_dense dense;
    float *memory; /* txs_tile_floats floats */
} txs_tile_buffer;

/* A buffer that still needs its memory. */
static inline txs_tile_buffer txs_new_tile_buffer(const txs_call *call) {
    return (txs_tile_buffer){TXS_KERNELS(call, texture_features), TXS_KERNELS(call, filter),
                             TXS_KERNELS(call, planes), TXS_KERNELS(call, dense), NULL};
}

static inline size_t txs_tile_floats(const txs_preprocessing *preprocessing) {
    return preprocessing->channels * TXS_TILE_CHANNEL;
}

static inline size_t txs_tile_stride(size_t octave) {
    return (size_t)TXS_TILE_SIDE >> octave;
}

static inline float *txs_tile_at(const txs_tile_buffer *tile, size_t channel, size_t octave,
                                 size_t y, size_t x) {
    size_t stride = txs_tile_stride(octave);
    return tile->memory + (channel + 1) * TXS_TILE_CHANNEL - stride * stride * 4 / 3 + y * stride +
           x;
}

/* The cells of a tile to read: in each of `count` rows, a span of columns. */
typedef struct txs_tile_cells {
    size_t count;
    txs_span rows[TXS_TILE_SIDE / TXS_CELL];
} txs_tile_cells;

static inline txs_tile_cells txs_all_cells(size_t height, size_t width) {
    txs_tile_cells cells = {.count = height};
    for (size_t y = 0; y < height; y++)
        cells.rows[y].end = width;
    return cells;
}

/* Reads up to TXS_TILE_SIDE working pixels from (y, x). Channel c goes to out + c * channel_stride.
 */
void txs_read_channels(const txs_tile_buffer *tile, const txs_source *source,
                       const txs_preprocessing *preprocessing, ptrdiff_t y, ptrdiff_t x,
                       size_t count, size_t channel_stride, float *channels);

/* Reads the cells of a tile that begins at working pixel (top, left), in the first `octaves`. */
void txs_load_tile(const txs_tile_buffer *tile, const txs_source *source,
                   const txs_preprocessing *preprocessing, ptrdiff_t top, ptrdiff_t left,
                   txs_tile_cells cells, size_t octaves);

#endif
