/* Checks of the caller's image, and its samples as floats, doubles or validity. Cost: linear. */
#include "image/pixels.h"

#include <string.h>

size_t txs_dtype_size(texseg_dtype dtype) {
    static const uint8_t sizes[TXS_DTYPES] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return (unsigned)dtype < TXS_DTYPES ? sizes[dtype] : 0;
}

texseg_image texseg_packed_image(const void *data, texseg_dtype dtype, size_t height, size_t width,
                                 size_t bands) {
    size_t size = txs_dtype_size(dtype);
    return (texseg_image){.data = data,
                          .dtype = dtype,
                          .height = height,
                          .width = width,
                          .bands = bands,
                          .row_stride = (ptrdiff_t)(size * bands * width),
                          .column_stride = (ptrdiff_t)(size * bands),
                          .band_stride = (ptrdiff_t)size};
}

bool txs_check_shape(txs_call *call, size_t height, size_t width) {
    return TXS_REQUIRE(call, height && width, "image is empty: %zu x %zu", height, width) &&
           TXS_REQUIRE(call,
                       height <= INT32_MAX && width <= INT32_MAX &&
                           txs_product(height, width) <= TXS_MAX_PIXELS,
                       "image is too large: %zu x %zu", height, width);
}

bool txs_check_image(txs_call *call, const texseg_image *image) {
    if (!TXS_REQUIRE(call, image && image->data, "image or its data is NULL") ||
        !TXS_REQUIRE(call, txs_dtype_size(image->dtype), "image has an unknown dtype") ||
        !txs_check_shape(call, image->height, image->width) ||
        !TXS_REQUIRE(call, image->bands >= 1 && image->bands <= TEXSEG_MAX_BANDS,
                     "image has %zu bands; 1 to %d are allowed", image->bands, TEXSEG_MAX_BANDS))
        return false;
    txs_limit_workers(call, txs_sample_count(image));
    return true;
}

/* Runs `convert` on `samples` and `stride`, by way of a buffer if the bytes need swapping. */
#define IN_NATIVE_ORDER(convert, setting)                                                          \
    if (!image->byte_swapped) {                                                                    \
        convert(samples, stride, count, setting, out);                                             \
        return;                                                                                    \
    }                                                                                              \
    char native[TXS_CHUNK * sizeof(double)];                                                       \
    size_t size = txs_dtype_size(image->dtype);                                                    \
    for (size_t done = 0; done < count; done += TXS_CHUNK) {                                       \
        size_t part = txs_min(TXS_CHUNK, count - done);                                            \
        kernels->swap_bytes(samples + (ptrdiff_t)done * stride, stride, part, size, native);       \
        convert(native, (ptrdiff_t)size, part, setting, out + done);                               \
    }

void txs_to_floats(const txs_pixels_kernels *kernels, const texseg_image *image,
                   const char *samples, ptrdiff_t stride, size_t count, const txs_scale *scale,
                   float *out) {
    IN_NATIVE_ORDER(kernels->to_floats[image->dtype], scale)
}

void txs_to_doubles(const txs_pixels_kernels *kernels, const texseg_image *image,
                    const char *samples, ptrdiff_t stride, size_t count, uint64_t pivot,
                    double *out) {
    IN_NATIVE_ORDER(kernels->to_doubles[image->dtype], pivot)
}

typedef struct validity_job {
    const txs_pixels_kernels *kernels;
    const texseg_image *image;
    size_t rows;
    uint8_t *valid;
    size_t *valid_per_row;
} validity_job;

static void drop_non_finite(const validity_job *job, size_t y, uint8_t *valid) {
    const texseg_image *image = job->image;
    double values[TXS_CHUNK];
    for (size_t x = 0; x < image->width; x += TXS_CHUNK)
        for (size_t band = 0; band < image->bands; band++) {
            size_t count = txs_min(TXS_CHUNK, image->width - x);
            txs_to_doubles(job->kernels, image, txs_sample_at(image, y, x, band),
                           image->column_stride, count, 0, values);
            job->kernels->keep_finite(values, count, valid + x);
        }
}

static void find_valid_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const validity_job *job = argument;
    const texseg_image *image = job->image;
    txs_span rows = txs_task_span(index, job->rows, image->height);
    for (size_t y = rows.begin; y < rows.end; y++) {
        uint8_t *valid = job->valid + y * image->width;
        if (image->mask)
            job->kernels->read_mask(image->mask + (ptrdiff_t)y * image->mask_row_stride,
                                    image->mask_column_stride, image->width, valid);
        else
            memset(valid, 1, image->width);
        if (image->dtype >= TEXSEG_FLOAT16)
            drop_non_finite(job, y, valid);
        if (job->valid_per_row)
            job->valid_per_row[y] = job->kernels->count_valid(valid, image->width);
    }
}

bool txs_find_valid(txs_call *call, const texseg_image *image, uint8_t *valid,
                    size_t *valid_per_row) {
    validity_job job = {TXS_KERNELS(call, pixels), image,
                        txs_rows_per_task(image->width * image->bands), valid, valid_per_row};
    return txs_parallel(call, "validity", txs_ceil_div(image->height, job.rows), find_valid_rows,
                        &job);
}

texseg_status texseg_valid_pixels(texseg_context *context, const texseg_image *image,
                                  uint8_t *valid) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_image(&call, image) &&
        TXS_REQUIRE(&call, valid, "valid is NULL"))
        txs_find_valid(&call, image, valid, NULL);
    return txs_end(&call);
}
