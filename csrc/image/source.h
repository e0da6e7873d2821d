/* An image as the methods see it: float rows free of dtype, strides, gain and offset, mirrored
 * beyond the edges, and with masked pixels filled. Rows are converted as they are read. */
#ifndef TXS_IMAGE_SOURCE_H
#define TXS_IMAGE_SOURCE_H

#include "image/mirror_fill.h"
#include "image/pixels.h"

enum { TXS_SCALE_SAMPLES = 255 }; /* pixels: enough for a steady median, and odd */

typedef struct txs_position {
    size_t y, x;
} txs_position;

typedef struct txs_source {
    texseg_image image;
    size_t height, width, bands;
    const uint8_t *valid; /* [height][width] of 0 or 1; NULL if every pixel counts */
    size_t valid_count;
    bool constant;   /* no two valid pixels differ */
    bool transposed; /* `image` is the transpose of the caller's; see narrow.h */
    /* Per band. They start out taking each band's median to 0 and, with one gain for all bands, a
     * typical deviation to 1. A method may put in its own before it reads. */
    txs_scale *scales;
    txs_position positions[TXS_SCALE_SAMPLES]; /* an even sample of the valid pixels */
    size_t n_positions;
    const txs_fill_step *fill_steps;
    const txs_pixels_kernels *kernels;
    /* For a slice of a volume: the last of `bands`, which `image` lacks (features/depth.h). */
    texseg_image depth_bands;
    const texseg_feature_grid *extra; /* the caller's own features (extra/supply.h), or NULL */
} txs_source;

/* Checks the image and estimates its scale. Values under the mask have no effect on anything. */
bool txs_open_source(txs_call *call, const texseg_image *image, txs_source *source);

/* Opens images of one dtype and one number of bands. NULL on failure. */
txs_source *txs_open_sources(txs_call *call, const texseg_image *images, size_t count);

/* Gives all the sources the scales of the first that is not constant, and returns that one. */
const txs_source *txs_share_scales(txs_source *sources, size_t count);

/* A source of the same image, with scales of its own, in which only the pixels of
 * mask[height][width] count. */
bool txs_mask_source(txs_call *call, const txs_source *source, const uint8_t *mask,
                     txs_source *masked);

/* Whether any pixel of a rectangle counts. */
bool txs_any_valid(const txs_source *source, txs_span ys, txs_span xs);

/* Reads columns x to x + count of row y. Both may lie outside the image. Any thread may read. */
void txs_read_row(const txs_source *source, size_t band, ptrdiff_t y, ptrdiff_t x, size_t count,
                  float *out);

/* Asks the cache for what txs_read_row will need of the first band, if its samples lie close. */
void txs_prefetch_row(const txs_source *source, ptrdiff_t y, ptrdiff_t x, size_t count);

/* The image's own value for a value read from a band. */
double txs_original_value(const txs_source *source, size_t band, double value);

/* Reflects an index into 0..size, repeating the edge: ... 1 0 | 0 1 2 | 2 1 ... */
static inline size_t txs_mirror(ptrdiff_t index, size_t size) {
    if ((size_t)index < size)
        return (size_t)index;
    size_t folded = (size_t)(index < 0 ? -1 - index : index) % (2 * size);
    return folded < size ? folded : 2 * size - 1 - folded;
}

/* Reads a block of `rows` x `columns` whose first pixel is (y, x), packed. */
static inline void txs_read_block(const txs_source *source, size_t band, ptrdiff_t y, ptrdiff_t x,
                                  size_t rows, size_t columns, float *out) {
    for (size_t row = 0; row < rows; row++)
        txs_read_row(source, band, y + (ptrdiff_t)row, x, columns, out + row * columns);
}

#endif
