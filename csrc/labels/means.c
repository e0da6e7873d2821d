/* Each class's area and mean band values. Every task sums its own rows, and the tasks' sums are
 * added in order, so the means do not depend on the threads.
 *
 * Cost: one pass over the samples.
 */
#include "image/narrow.h"
#include "image/repack.h"
#include "labels/labels.h"

enum { MAX_PARTIAL_SUMS = 1 << 20 }; /* doubles over all tasks, to bound the memory */

typedef struct means_job {
    const txs_pixels_kernels *pixels;
    const txs_labels_kernels *runs;
    const texseg_image *image;
    const uint16_t *labels;
    size_t id_limit, rows;
    double *sums; /* [task][id_limit + 1][area, then bands]; the last id gathers those too high */
} means_job;

static double *sums_of(const means_job *job, double *sums, uint16_t label) {
    return sums + txs_min(label, job->id_limit) * (job->image->bands + 1);
}

/* Adds `count` pixels one at a time, going down from (y, x) or else across. */
static void sum_pixels(const means_job *job, size_t y, size_t x, size_t count, bool down,
                       double *sums) {
    const texseg_image *image = job->image;
    const uint16_t *labels = job->labels + y * image->width + x;
    size_t step = down ? image->width : 1;
    double values[TXS_CHUNK];
    for (size_t band = 0; band < image->bands; band++) {
        txs_to_doubles(job->pixels, image, txs_sample_at(image, y, x, band),
                       down ? image->row_stride : image->column_stride, count, 0, values);
        for (size_t i = 0; i < count; i++) {
            double *sum = sums_of(job, sums, labels[i * step]);
            sum[0] += band ? 0.0 : 1.0;
            sum[1 + band] += values[i];
        }
    }
}

/* Lists where the runs start, and then `count`. Returns how many there are, or 0 if they are too
 * short to repay it. */
static size_t find_runs(const means_job *job, const uint16_t *labels, size_t count,
                        size_t *starts) {
    size_t runs = 0;
    for (starts[0] = 0; starts[runs] < count; runs++) {
        if (txs_runs_are_short(runs, starts[runs]))
            return 0;
        starts[runs + 1] = job->runs->run_end(labels, starts[runs], count);
    }
    return runs;
}

/* Adds `count` pixels of a row, run by run. Runs bridge the gaps of a speckled mask. */
static void sum_chunk(const means_job *job, size_t y, size_t x, size_t count, double *sums) {
    const texseg_image *image = job->image;
    const uint16_t *labels = job->labels + y * image->width + x, *own = labels;
    uint16_t bridged[TXS_CHUNK], gaps[TXS_CHUNK], last = 0;
    size_t starts[TXS_CHUNK + 1], runs = find_runs(job, labels, count, starts), n_gaps = 0;
    if (!runs) {
        for (size_t i = 0; i < count; i++) {
            gaps[n_gaps] = (uint16_t)i;
            n_gaps += !labels[i];
            bridged[i] = last = (uint16_t)(labels[i] | (last & -!labels[i]));
        }
        if (!(runs = find_runs(job, own = bridged, count, starts))) {
            sum_pixels(job, y, x, count, false, sums);
            return;
        }
    }
    sums[0] += (double)n_gaps;
    for (size_t run = 0, gap = 0; run < runs; run++) {
        size_t area = starts[run + 1] - starts[run];
        for (; gap < n_gaps && gaps[gap] < starts[run + 1]; gap++)
            area--;
        *sums_of(job, sums, own[starts[run]]) += (double)area;
    }
    double values[TXS_CHUNK];
    for (size_t band = 0; band < image->bands; band++) {
        txs_to_doubles(job->pixels, image, txs_sample_at(image, y, x, band), image->column_stride,
                       count, 0, values);
        for (size_t gap = 0; gap < n_gaps; gap++)
            values[gaps[gap]] = 0.0;
        for (size_t run = 0; run < runs; run++)
            sums_of(job, sums, own[starts[run]])[1 + band] +=
                job->pixels->sum(values + starts[run], starts[run + 1] - starts[run]);
    }
}

static void sum_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const means_job *job = argument;
    const texseg_image *image = job->image;
    double *sums = job->sums + index * (job->id_limit + 1) * (image->bands + 1);
    txs_span rows = txs_task_span(index, job->rows, image->height);
    if (txs_is_narrow(image))
        for (size_t y = rows.begin; y < rows.end; y += TXS_CHUNK)
            for (size_t x = 0; x < image->width; x++)
                sum_pixels(job, y, x, txs_min(TXS_CHUNK, rows.end - y), true, sums);
    else
        for (size_t y = rows.begin; y < rows.end; y++)
            for (size_t x = 0; x < image->width; x += TXS_CHUNK)
                sum_chunk(job, y, x, txs_min(TXS_CHUNK, image->width - x), sums);
}

static void class_means(txs_call *call, const texseg_image *image, const uint16_t *labels,
                        size_t id_limit, uint64_t *areas, double *means) {
    size_t bands = image->bands, table = (id_limit + 1) * (bands + 1);
    size_t rows = txs_max(txs_rows_per_task(image->width * bands),
                          txs_ceil_div(image->height, txs_ceil_div(MAX_PARTIAL_SUMS, table)));
    size_t tasks = txs_ceil_div(image->height, rows);
    double *sums = TXS_ZEROS(call, double, tasks *table);
    means_job job = {
        TXS_KERNELS(call, pixels), TXS_KERNELS(call, labels), image, labels, id_limit, rows, sums};
    if (!txs_parallel(call, "class means", tasks, sum_rows, &job))
        return;
    for (size_t task = 1; task < tasks; task++)
        for (size_t i = 0; i < table; i++)
            sums[i] += sums[task * table + i];
    if (!TXS_REQUIRE(call, sums[id_limit * (bands + 1)] == 0.0, "labels has an id of %zu or more",
                     id_limit))
        return;
    for (size_t id = 0; id < id_limit; id++) {
        const double *sum = sums + id * (bands + 1);
        areas[id] = (uint64_t)sum[0];
        for (size_t band = 0; band < bands; band++)
            means[id * bands + band] = id && areas[id] ? sum[1 + band] / sum[0] : 0.0;
    }
}

texseg_status texseg_class_means(texseg_context *context, const texseg_image *image,
                                 const uint16_t *labels, size_t id_limit, uint64_t *areas,
                                 double *means) {
    txs_call call;
    if (txs_begin(&call, context) && txs_check_image(&call, image) &&
        TXS_REQUIRE(&call, labels && areas && means, "labels, areas or means is NULL") &&
        TXS_REQUIRE(&call, id_limit >= 1 && id_limit <= 65536, "id_limit must be 1 to 65536")) {
        texseg_image packed = *image;
        packed.mask = NULL;
        if (txs_repack_columns(&call, &packed))
            class_means(&call, &packed, labels, id_limit, areas, means);
    }
    return txs_end(&call);
}
