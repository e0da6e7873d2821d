/* How the default method looks at an image: a few mixtures of its bands, at a working size. */
#ifndef TXS_VIEW_H
#define TXS_VIEW_H

#include "image/source.h"
#include "kernels/filter.h"
#include "kernels/strip.h"
#include "linalg/matrix.h"

enum {
    TXS_MOST_CHANNELS = 8,
    TXS_LOWEST_LEVEL = -1,
    TXS_HIGHEST_LEVEL = 5,
    TXS_CELL = 8,                     /* working pixels along a cell */
    TXS_BLOCK_SIDE = TXS_ROW,         /* working pixels along the square that one task takes */
    TXS_WINDOW = TXS_BLOCK_SIDE + 48, /* the most working pixels along a window */
    TXS_WINDOW_CHANNEL = TXS_WINDOW * TXS_WINDOW * 4 / 3, /* floats, for all octaves */
    TXS_OCTAVES = 4
};

/* All that turns samples into channels. A model stores it, so that every image is seen alike.
 * Channel 0 is the main one, such as brightness; the others are side channels, such as colour. */
typedef struct txs_view {
    size_t bands, channels;
    int level;         /* a working pixel is 2^level pixels wide */
    bool ignore_light; /* whether classes disregard brightness and contrast */
    txs_scale *scales; /* [bands] */
    float *mixture;    /* [channels][bands] */
    float offsets[TXS_MOST_CHANNELS];
    float black[TXS_MOST_CHANNELS]; /* the channels' values where every sample is 0 */
} txs_view;

/* Chooses the channels for some images with equal bands, and gives them all the same scales. */
bool txs_choose_channels(txs_call *call, txs_source *sources, size_t count, txs_view *view);

/* Sets the level that suits a texture of `scale` pixels or, if that is 0, the images. */
bool txs_choose_level(txs_call *call, const txs_source *sources, size_t count, double scale,
                      txs_view *view);

/* How far a luminance lies above black. It has a floor, so that it can divide. */
static inline float txs_light(const txs_view *view, float luminance) {
    return fmaxf(luminance - view->black[0], 0.25f);
}

/* How many pixels `working` ones cover. */
static inline size_t txs_from_working(const txs_view *view, size_t working) {
    return view->level < 0 ? working / 2 : working << view->level;
}

static inline size_t txs_cells_along(const txs_view *view, size_t pixels) {
    return txs_ceil_div(pixels, txs_from_working(view, TXS_CELL));
}

/* A rectangle of working pixels in every channel, and its smaller copies. Of those, the outermost
 * ring is inexact. */
typedef struct txs_window {
    const txs_texture_features_kernels *kernels;
    const txs_strip_kernels *strips;
    const txs_filter_kernels *filters;
    txs_dense dense;
    float *memory; /* txs_window_size floats */
} txs_window;

/* A window that still needs its memory. */
static inline txs_window txs_new_window(const txs_call *call) {
    return (txs_window){TXS_KERNELS(call, texture_features), TXS_KERNELS(call, strip),
                        TXS_KERNELS(call, filter), TXS_KERNELS(call, dense), NULL};
}

static inline size_t txs_window_size(const txs_view *view) {
    return view->channels * TXS_WINDOW_CHANNEL;
}

static inline size_t txs_window_stride(size_t octave) {
    return (size_t)TXS_WINDOW >> octave;
}

static inline float *txs_window_at(const txs_window *window, size_t channel, size_t octave,
                                   size_t y, size_t x) {
    size_t stride = txs_window_stride(octave);
    return window->memory + (channel + 1) * TXS_WINDOW_CHANNEL - stride * stride * 4 / 3 +
           y * stride + x;
}

/* The cells of a window to read: in each of `count` rows, a span of columns. */
typedef struct txs_window_cells {
    size_t count;
    txs_span rows[TXS_WINDOW / TXS_CELL];
} txs_window_cells;

static inline txs_window_cells txs_all_cells(size_t height, size_t width) {
    txs_window_cells cells = {.count = height};
    for (size_t y = 0; y < height; y++)
        cells.rows[y].end = width;
    return cells;
}

/* Reads the cells of a window that begins at working pixel (top, left), and makes their smaller
 * copies below `octaves`. */
void txs_load_window(const txs_window *window, const txs_source *source, const txs_view *view,
                     ptrdiff_t top, ptrdiff_t left, txs_window_cells cells, size_t octaves);

#endif
