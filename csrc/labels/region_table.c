/* Each connected region's size, box, moments and mean values, added up from its runs.
 *
 * A run of n pixels about x has the sums n x and n x^2 + (n^3 - n) / 12. They are taken from the
 * region's first pixel, which keeps them exact. Threads sum the bands along each run, and the
 * runs are added in order, so the means do not depend on the threads.
 *
 * Reference: Haralick and Shapiro, Computer and Robot Vision, 1992, chapter 3.
 * Cost: one pass over the samples, and linear in runs.
 */
#include <string.h>

#include "image/repack.h"
#include "labels/runs.h"

enum { BATCH_SUMS = 1 << 18 }; /* doubles that wait to be added to their regions */

/* The two axes of each entry of a covariance. */
static const int axis_pairs[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

typedef struct owned_table {
    texseg_region_table table;
    txs_arena memory;
} owned_table;

/* Until `finish_region`, centroid and covariance hold sums. */
static void add_run(texseg_component *region, uint32_t z, uint32_t y, txs_label_run run) {
    const uint32_t start[3] = {z, y, run.begin}, stop[3] = {z + 1, y + 1, run.end};
    if (!region->pixels) {
        memcpy(region->first, start, sizeof start);
        memcpy(region->start, start, sizeof start);
        region->label = run.label;
    }
    double n = run.end - run.begin, at[3];
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = 0.5 * ((double)start[axis] + stop[axis] - 1.0) - region->first[axis];
        region->centroid[axis] += n * at[axis];
        region->start[axis] = (uint32_t)txs_min(region->start[axis], start[axis]);
        region->stop[axis] = (uint32_t)txs_max(region->stop[axis], stop[axis]);
    }
    for (int k = 0; k < 6; k++)
        region->covariance[k] += n * at[axis_pairs[k][0]] * at[axis_pairs[k][1]];
    region->covariance[2] += (n * n * n - n) / 12.0;
    region->pixels += run.end - run.begin;
}

static void finish_region(texseg_component *region, double *means, size_t bands) {
    double n = (double)region->pixels, *mean = region->centroid;
    for (int axis = 0; axis < 3; axis++)
        mean[axis] /= n;
    for (int k = 0; k < 6; k++)
        region->covariance[k] =
            region->covariance[k] / n - mean[axis_pairs[k][0]] * mean[axis_pairs[k][1]];
    for (int axis = 0; axis < 3; axis++)
        mean[axis] += region->first[axis];
    region->confidence /= n;
    for (size_t band = 0; band < bands; band++)
        means[band] /= n;
}

typedef struct sums_job {
    const txs_pixels_kernels *kernels;
    const txs_runs *found;
    texseg_image image, confidence; /* the second has no data if there is none */
    ptrdiff_t slice_stride;
    size_t rows_per_task, columns;
    txs_span batch; /* of rows */
    double *sums;   /* [the batch's runs][columns: bands, then confidence] */
} sums_job;

/* Sums one band of a row, which starts at `samples`, along each of its runs. */
static void sum_band(const sums_job *job, const texseg_image *image, const char *samples,
                     size_t row, double *sum) {
    const txs_label_run *run = job->found->runs + job->found->row_starts[row];
    const txs_label_run *last = job->found->runs + job->found->row_starts[row + 1];
    double values[TXS_CHUNK];
    for (size_t begin = 0, end = 0; run < last; run++, sum += job->columns) {
        double total = 0.0;
        for (size_t x = run->begin; x < run->end;) {
            if (x >= end) {
                end = txs_min((begin = x) + TXS_CHUNK, image->width);
                txs_to_doubles(job->kernels, image, samples + (ptrdiff_t)x * image->column_stride,
                               image->column_stride, end - begin, 0, values);
            }
            size_t stop = txs_min(run->end, end);
            if (stop - x > 8)
                total += job->kernels->sum(values + (x - begin), stop - x);
            else
                for (size_t i = x; i < stop; i++)
                    total += values[i - begin];
            x = stop;
        }
        *sum = total;
    }
}

static void sum_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const sums_job *job = argument;
    const size_t *starts = job->found->row_starts;
    size_t first = job->batch.begin + index * job->rows_per_task;
    size_t z = first / job->image.height, y = first % job->image.height;
    for (size_t row = first; row < txs_min(first + job->rows_per_task, job->batch.end); row++) {
        double *sums = job->sums + (starts[row] - starts[job->batch.begin]) * job->columns;
        for (size_t band = 0; band < job->image.bands; band++)
            sum_band(job, &job->image,
                     txs_sample_at(&job->image, y, 0, band) + (ptrdiff_t)z * job->slice_stride, row,
                     sums + band);
        if (job->confidence.data)
            sum_band(job, &job->confidence, txs_sample_at(&job->confidence, row, 0, 0), row,
                     sums + job->image.bands);
        if (++y == job->image.height)
            y = 0, z++;
    }
}

static void add_batch(const sums_job *job, texseg_component *regions, double *means) {
    const txs_runs *found = job->found;
    const double *sums = job->sums;
    size_t bands = job->image.bands;
    size_t z = job->batch.begin / found->height, y = job->batch.begin % found->height;
    for (size_t row = job->batch.begin; row < job->batch.end; row++) {
        for (size_t i = found->row_starts[row]; i < found->row_starts[row + 1]; i++) {
            size_t region = found->regions[i];
            add_run(regions + region, (uint32_t)z, (uint32_t)y, found->runs[i]);
            for (size_t band = 0; band < bands; band++)
                means[region * bands + band] += *sums++;
            if (job->confidence.data)
                regions[region].confidence += *sums++;
        }
        if (++y == found->height)
            y = 0, z++;
    }
}

static bool measure(txs_call *call, sums_job *job, texseg_region_table *table) {
    const size_t *starts = job->found->row_starts;
    size_t rows = job->found->depth * job->found->height, step = job->rows_per_task;
    size_t count = job->found->n_regions, bands = job->image.bands;
    size_t room = txs_min(txs_ceil_div(BATCH_SUMS, job->columns), starts[rows]) + 1; /* in runs */
    for (size_t row = 0; row < rows; row += step)
        room = txs_max(room, starts[txs_min(row + step, rows)] - starts[row]);
    job->sums = TXS_NEW(call, double, txs_product(room, job->columns));
    texseg_component *regions = TXS_ZEROS(call, texseg_component, count + 1);
    double *means = TXS_ZEROS(call, double, txs_product(count + 1, bands));
    for (size_t begin = 0, end = 0; begin < rows; begin = end) {
        while (end < rows && starts[txs_min(end + step, rows)] - starts[begin] <= room)
            end = txs_min(end + step, rows);
        job->batch = (txs_span){begin, end};
        if (!txs_parallel(call, "region sums", txs_ceil_div(end - begin, step), sum_rows, job))
            return false;
        add_batch(job, regions, means);
    }
    for (size_t i = 0; i < count; i++)
        finish_region(regions + i, means + i * bands, bands);
    txs_free(call, job->sums);
    *table = (texseg_region_table){count, bands, regions, means};
    return true;
}

static void new_table(txs_call *call, sums_job *job, txs_runs *found, uint32_t *numbers,
                      texseg_region_table **table) {
    owned_table *owned = TXS_NEW(call, owned_table, 1);
    if (!owned || (found->depth == 1 && !txs_repack_columns(call, &job->image)) ||
        !txs_find_runs(call, found) || (numbers && !txs_number_regions(call, found, numbers)) ||
        !measure(call, job, &owned->table))
        return;
    txs_keep(owned);
    txs_keep(owned->table.regions);
    txs_keep(owned->table.means);
    txs_release(call, 0);
    owned->memory = txs_detach_memory(call);
    *table = &owned->table;
}

texseg_status texseg_measure_regions(texseg_context *context, const texseg_image *image,
                                     size_t depth, ptrdiff_t slice_stride, const uint16_t *labels,
                                     const float *confidence, uint32_t *numbers,
                                     texseg_region_table **table) {
    txs_call call;
    if (table)
        *table = NULL;
    if (txs_begin(&call, context) && image)
        txs_limit_workers(&call, txs_product(txs_sample_count(image), depth));
    if (txs_check_image(&call, image) &&
        txs_check_shape(&call, txs_product(depth, image->height), image->width) &&
        TXS_REQUIRE(&call, labels && table, "labels or table is NULL")) {
        size_t width = image->width, columns = image->bands + (confidence != NULL);
        txs_runs found = {
            .labels = labels, .depth = depth, .height = image->height, .width = width};
        sums_job job = {
            .kernels = TXS_KERNELS(&call, pixels),
            .found = &found,
            .image = *image,
            .confidence =
                texseg_packed_image(confidence, TEXSEG_FLOAT32, depth * image->height, width, 1),
            .slice_stride = slice_stride,
            .rows_per_task = txs_rows_per_task(width * columns),
            .columns = columns,
        };
        job.image.mask = NULL;
        new_table(&call, &job, &found, numbers, table);
    }
    return txs_end(&call);
}

void texseg_region_table_destroy(texseg_region_table *table) {
    if (table)
        txs_free_arena(((owned_table *)table)->memory);
}
