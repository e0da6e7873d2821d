/* Each class's area and mean band values, in one pass. Every task sums its own rows and the tasks
 * are added in order, so the means do not depend on the threads. */
#include "labels/labels.h"

enum { MOST_PARTIAL_SUMS = 1 << 20 };

typedef struct means_job {
    const txs_pixels_kernels *pixels;
    const txs_labels_kernels *runs;
    const texseg_image *image;
    const uint16_t *labels;
    size_t id_limit, rows;
    double *sums; /* [task][id_limit + 1][area, then bands]; the last id gathers those too high */
} means_job;

static void sum_chunk(const means_job *job, size_t y, size_t x, size_t count, double *sums) {
    const texseg_image *image = job->image;
    const uint16_t *labels = job->labels + y * image->width + x;
    size_t columns = image->bands + 1, runs = 0, starts[TXS_CHUNK + 1];
    for (starts[0] = 0; starts[runs] < count; runs++) {
        starts[runs + 1] = job->runs->run_end(labels, starts[runs], count);
        sums[txs_min(labels[starts[runs]], job->id_limit) * columns] +=
            (double)(starts[runs + 1] - starts[runs]);
    }
    double values[TXS_CHUNK];
    for (size_t band = 0; band < image->bands; band++) {
        txs_to_doubles(job->pixels, image, txs_sample_at(image, y, x, band), image->column_stride,
                       count, 0, values);
        for (size_t run = 0; run < runs; run++)
            sums[txs_min(labels[starts[run]], job->id_limit) * columns + 1 + band] +=
                job->pixels->sum(values + starts[run], starts[run + 1] - starts[run]);
    }
}

static void sum_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const means_job *job = argument;
    const texseg_image *image = job->image;
    double *sums = job->sums + index * (job->id_limit + 1) * (image->bands + 1);
    txs_span rows = txs_task_span(index, job->rows, image->height);
    for (size_t y = rows.begin; y < rows.end; y++)
        for (size_t x = 0; x < image->width; x += TXS_CHUNK)
            sum_chunk(job, y, x, txs_min(TXS_CHUNK, image->width - x), sums);
}

static void class_means(txs_call *call, const texseg_image *image, const uint16_t *labels,
                        size_t id_limit, uint64_t *areas, double *means) {
    size_t bands = image->bands, table = (id_limit + 1) * (bands + 1);
    size_t rows = txs_max(txs_rows_per_task(image->width * bands),
                          txs_ceil_div(image->height, txs_ceil_div(MOST_PARTIAL_SUMS, table)));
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
        TXS_REQUIRE(&call, id_limit >= 1 && id_limit <= 65536, "id_limit must be 1 to 65536"))
        class_means(&call, image, labels, id_limit, areas, means);
    return txs_end(&call);
}
