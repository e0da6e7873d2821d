/* How the default method looks at an image: a few mixtures of its bands, at a working size. */
#ifndef TXS_FEATURES_PREPROCESSING_H
#define TXS_FEATURES_PREPROCESSING_H

#include "image/source.h"
#include "kernels/filter.h"
#include "kernels/narrow_band.h"
#include "linalg/matrix.h"

enum {
    TXS_MAX_CHANNELS = 8,
    TXS_MIN_PYRAMID_LEVEL = -1,
    TXS_MAX_PYRAMID_LEVEL = 5,
    TXS_CELL = 8,                        /* working pixels along a cell */
    TXS_BLOCK_SIDE = TXS_ROW,            /* working pixels along the square that one task takes */
    TXS_TILE_SIDE = TXS_BLOCK_SIDE + 48, /* the most working pixels along a window */
    TXS_TILE_CHANNEL = TXS_TILE_SIDE * TXS_TILE_SIDE * 4 / 3, /* floats, for all octaves */
    TXS_OCTAVES = 4
};

/* All that turns samples into channels. A model stores it, so that every image is seen alike.
 * Channel 0 is the main one, such as brightness; the others are side channels, such as colour. */
typedef struct txs_preprocessing {
    size_t bands, channels;
    int pyramid_level;      /* a working pixel is 2^level pixels wide */
    bool ignore_brightness; /* whether classes disregard brightness and contrast */
    txs_scale *scales;      /* [bands] */
    float *channel_matrix;  /* [channels][bands] */
    float offsets[TXS_MAX_CHANNELS];
    float black[TXS_MAX_CHANNELS]; /* the channels' values where every sample is 0 */
} txs_preprocessing;

/* Chooses the channels for some images with equal bands, and gives them all the same scales. */
bool txs_choose_channels(txs_call *call, txs_source *sources, size_t count,
                         txs_preprocessing *preprocessing);

/* Sets the level that suits a texture of `scale` pixels or, if that is 0, the images. */
bool txs_choose_pyramid_level(txs_call *call, const txs_source *sources, size_t count, double scale,
                              txs_preprocessing *preprocessing);

/* How far a luminance lies above black. It has a floor, so that it can divide. */
static inline float txs_light(const txs_preprocessing *preprocessing, float luminance) {
    return fmaxf(luminance - preprocessing->black[0], 0.25f);
}

/* How many pixels `working` ones cover. */
static inline size_t txs_from_working(const txs_preprocessing *preprocessing, size_t working) {
    return preprocessing->pyramid_level < 0 ? working / 2 : working << preprocessing->pyramid_level;
}

static inline size_t txs_cells_along(const txs_preprocessing *preprocessing, size_t pixels) {
    return txs_ceil_div(pixels, txs_from_working(preprocessing, TXS_CELL));
}

/* A rectangle of working pixels in every channel, and its smaller copies. Of those, the outermost
 * ring is inexact. */
typedef struct txs_tile_buffer {
    const txs_texture_features_kernels *kernels;
    const txs_narrow_band_kernels *bands;
    const txs_filter_kernels *filters;
    txs_dense dense;
    float *memory; /* txs_tile_floats floats */
} txs_tile_buffer;

/* A window that still needs its memory. */
static inline txs_tile_buffer txs_new_tile_buffer(const txs_call *call) {
    return (txs_tile_buffer){TXS_KERNELS(call, texture_features), TXS_KERNELS(call, narrow_band),
                             TXS_KERNELS(call, filter), TXS_KERNELS(call, dense), NULL};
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

/* The cells of a window to read: in each of `count` rows, a span of columns. */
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

/* Reads the cells of a window that begins at working pixel (top, left), and makes their smaller
 * copies below `octaves`. */
void txs_load_tile(const txs_tile_buffer *tile, const txs_source *source,
                   const txs_preprocessing *preprocessing, ptrdiff_t top, ptrdiff_t left,
                   txs_tile_cells cells, size_t octaves);

#endif
