/* Copies down the columns of a strip whose rows all fit the cache. Cost: a load and a store for
 * each sample, and as much memory as the image. */
#include "image/repack.h"

#include <string.h>

enum {
    MIN_SIDE = 64,        /* pixels; a thinner image is read as it lies */
    STRIP_ROWS = 128,     /* whose cache lines fit the first-level cache together */
    STRIP_COLUMNS = 4096, /* of a task */
    COLUMNS_AHEAD = 8     /* that are prefetched */
};

typedef struct repack_job {
    texseg_image from, to;
    size_t size, down, across; /* of a sample; and the tasks of a band */
} repack_job;

TXS_INLINE void copy_strip(const repack_job *job, size_t band, txs_span ys, txs_span xs,
                           size_t size) {
    ptrdiff_t from_step = job->from.row_stride, to_step = job->to.row_stride;
    for (size_t x = xs.begin; x < xs.end; x++) {
        const char *from = txs_sample_at(&job->from, ys.begin, x, band);
        char *to = (char *)txs_sample_at(&job->to, ys.begin, x, band);
        for (size_t y = ys.begin; x + COLUMNS_AHEAD < xs.end && y < ys.end;
             y += TXS_CACHE_LINE / size)
            TXS_PREFETCH(txs_sample_at(&job->from, y, x + COLUMNS_AHEAD, band));
        for (ptrdiff_t i = 0; i < (ptrdiff_t)(ys.end - ys.begin); i++)
            memcpy(to + i * to_step, from + i * from_step, size);
    }
}

static void repack_strip(void *argument, size_t index, size_t worker) {
    (void)worker;
    const repack_job *job = argument;
    size_t band = index / job->across / job->down;
    txs_span ys = txs_task_span(index / job->across % job->down, STRIP_ROWS, job->from.height);
    txs_span xs = txs_task_span(index % job->across, STRIP_COLUMNS, job->from.width);
    if (job->size == 1)
        copy_strip(job, band, ys, xs, 1);
    else if (job->size == 2)
        copy_strip(job, band, ys, xs, 2);
    else if (job->size == 4)
        copy_strip(job, band, ys, xs, 4);
    else
        copy_strip(job, band, ys, xs, 8);
}

static size_t magnitude(ptrdiff_t stride) {
    return stride < 0 ? -(size_t)stride : (size_t)stride;
}

bool txs_copy_samples(txs_call *call, texseg_image *image) {
    repack_job job = {*image, *image, txs_dtype_size(image->dtype),
                      txs_ceil_div(image->height, STRIP_ROWS),
                      txs_ceil_div(image->width, STRIP_COLUMNS)};
    /* An odd number of cache lines keeps the rows of a strip in different cache sets. */
    size_t pitch = (txs_ceil_div(image->width * job.size, TXS_CACHE_LINE) | 1) * TXS_CACHE_LINE;
    job.to.data = TXS_NEW(call, char, txs_product(pitch, txs_product(image->height, image->bands)));
    job.to.column_stride = (ptrdiff_t)job.size;
    job.to.row_stride = (ptrdiff_t)pitch;
    job.to.band_stride = (ptrdiff_t)(pitch * image->height);
    if (txs_parallel(call, "repacking", image->bands * job.down * job.across, repack_strip, &job))
        *image = job.to;
    return txs_ok(call);
}

static void repack_samples(txs_call *call, texseg_image *image) {
    size_t down = magnitude(image->row_stride), across = magnitude(image->column_stride);
    if (down && down < across && across >= TXS_CACHE_LINE &&
        txs_min(image->height, image->width) >= MIN_SIDE)
        txs_copy_samples(call, image);
}

bool txs_repack_columns(txs_call *call, texseg_image *image) {
    repack_samples(call, image);
    texseg_image mask = {image->mask,
                         TEXSEG_UINT8,
                         0,
                         image->height,
                         image->width,
                         1,
                         image->mask_row_stride,
                         image->mask_column_stride,
                         0,
                         NULL,
                         0,
                         0};
    if (image->mask)
        repack_samples(call, &mask);
    image->mask = mask.data;
    image->mask_row_stride = mask.row_stride;
    image->mask_column_stride = mask.column_stride;
    return txs_ok(call);
}
