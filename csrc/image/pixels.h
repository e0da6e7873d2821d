/* The caller's image as it is: checks, raw samples, and which pixels count. */
#ifndef TXS_IMAGE_PIXELS_H
#define TXS_IMAGE_PIXELS_H

#include "kernels/pixels.h"
#include "runtime/call.h"

/* Far above any real image, and low enough that pixels x bands x a small factor cannot overflow. */
#define TXS_MAX_PIXELS (SIZE_MAX > UINT32_MAX ? (uint64_t)1 << 40 : (uint64_t)1 << 28)

/* Samples read at a time into a buffer on the stack. */
enum { TXS_CHUNK = 512 };

size_t txs_dtype_size(texseg_dtype dtype);

static inline size_t txs_sample_count(const texseg_image *image) {
    return txs_product(txs_product(image->height, image->width), image->bands);
}

/* Refuses an empty or absurdly large grid. */
bool txs_check_shape(txs_call *call, size_t height, size_t width);
/* Checks the view, and limits the call's workers to suit its size. */
bool txs_check_image(txs_call *call, const texseg_image *image);

static inline const char *txs_sample_at(const texseg_image *image, size_t y, size_t x,
                                        size_t band) {
    return (const char *)image->data + (ptrdiff_t)y * image->row_stride +
           (ptrdiff_t)x * image->column_stride + (ptrdiff_t)band * image->band_stride;
}

/* Convert `count` samples of the image's type and byte order, `stride` bytes apart. */
void txs_to_floats(const txs_pixels_kernels *kernels, const texseg_image *image,
                   const char *samples, ptrdiff_t stride, size_t count, const txs_scale *scale,
                   float *out);
void txs_to_doubles(const txs_pixels_kernels *kernels, const texseg_image *image,
                    const char *samples, ptrdiff_t stride, size_t count, uint64_t pivot,
                    double *out);

/* False if every pixel is sure to count. */
static inline bool txs_may_have_gaps(const texseg_image *image) {
    return image->mask || image->dtype >= TEXSEG_FLOAT16;
}
/* Writes valid[height][width], and how many pixels count in each row. */
bool txs_find_valid(txs_call *call, const texseg_image *image, uint8_t *valid,
                    size_t *valid_per_row);

#endif
