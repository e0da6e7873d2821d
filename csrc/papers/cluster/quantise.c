/* Vector quantisation, as the thesis's histogram. A grid of bins is useless in 14 dimensions, so
 * the bins are the Voronoi cells of chosen points, and each centre is its cell's centroid. The
 * chosen points are by turns the one farthest from all so far, which finds small remote classes,
 * and an evenly drawn one, which gives dense classes fine cells.
 *
 * Reference: Gonzalez, Clustering to minimize the maximum intercluster distance, 1985.
 * Cost: points x centres x dimensions, with the centres bounded.
 */
#include <float.h>
#include <string.h>

#include "papers/cluster/cluster.h"

enum { BLOCK = 4096 }; /* points in a task */

#define GOLDEN_RATIO 0.6180339887498949 /* less 1; the fractions of its multiples spread evenly */

txs_points txs_new_points(txs_call *call, size_t count, size_t dimensions) {
    /* An odd number of cache lines keeps the coordinates of a point in different cache sets. */
    size_t stride = (txs_ceil_div(count, TXS_LANES) | 1) * TXS_LANES;
    float *at = TXS_ZEROS(call, float, txs_product(stride, dimensions + 1));
    return (txs_points){count, dimensions, stride, at, at ? at + stride * dimensions : NULL};
}

typedef struct centroid_job {
    const txs_points *points;
    const uint16_t *groups;
    size_t first, n_groups;
    txs_points *centroids;
    txs_scratch sums;
} centroid_job;

/* Sums a coordinate, or the weights themselves if `values` is NULL, run by run. */
static const double *sum_groups(const centroid_job *job, const float *values, size_t worker) {
    double *sums = txs_scratch_of(job->sums, worker);
    memset(sums, 0, (job->first + job->n_groups) * sizeof *sums);
    const float *weights = job->points->weights;
    for (size_t i = 0, count = job->points->count; i < count;) {
        uint16_t group = job->groups[i];
        double sum = 0.0;
        for (; i < count && job->groups[i] == group; i++)
            sum += values ? (double)weights[i] * values[i] : weights[i];
        sums[group] += sum;
    }
    return sums + job->first;
}

static void average_coordinate(void *argument, size_t d, size_t worker) {
    const centroid_job *job = argument;
    const double *sums = sum_groups(job, job->points->at + d * job->points->stride, worker);
    const txs_points *centroids = job->centroids;
    for (size_t group = 0; group < job->n_groups; group++) {
        float weight = centroids->weights[group];
        centroids->at[d * centroids->stride + group] =
            weight ? (float)(sums[group] / weight) : 0.0f;
    }
}

bool txs_group_centroids(txs_call *call, const txs_points *points, const uint16_t *groups,
                         size_t first, size_t n_groups, txs_points *centroids) {
    centroid_job job = {points,    groups,
                        first,     n_groups,
                        centroids, txs_new_scratch(call, first + n_groups, sizeof(double))};
    if (!txs_ok(call))
        return false;
    const double *weights = sum_groups(&job, NULL, 0);
    centroids->count = n_groups;
    for (size_t group = 0; group < centroids->stride; group++)
        centroids->weights[group] = group < n_groups ? (float)weights[group] : 0.0f;
    txs_parallel(call, "clustering", points->dimensions, average_coordinate, &job);
    txs_free(call, job.sums.memory);
    return txs_ok(call);
}

typedef struct nearest_job {
    const txs_points_kernels *kernels;
    const txs_points *points;
    size_t chosen;
    uint16_t centre, *centre_of;
    float *nearest, *farthest; /* per point and per block: squared distances to the chosen points */
} nearest_job;

static void update_nearest(void *argument, size_t index, size_t worker) {
    (void)worker;
    const nearest_job *job = argument;
    const txs_points *points = job->points;
    txs_span block = txs_task_span(index, BLOCK, points->stride);
    float distances[BLOCK];
    job->kernels->distances(points->at + block.begin, points->stride, points->dimensions,
                            block.end - block.begin, points->at + job->chosen, points->stride,
                            distances);
    job->farthest[index] =
        job->kernels->update_nearest(distances, block.end - block.begin, job->centre,
                                     job->nearest + block.begin, job->centre_of + block.begin);
}

bool txs_quantise(txs_call *call, const txs_points *points, size_t max_centres, float tolerance,
                  txs_histogram *histogram) {
    size_t blocks = txs_ceil_div(points->stride, BLOCK);
    max_centres = txs_min(max_centres, points->count);
    *histogram = (txs_histogram){points, txs_new_points(call, max_centres, points->dimensions),
                                 TXS_ZEROS(call, uint16_t, points->stride)};
    size_t mark = txs_mark(call);
    nearest_job job = {.kernels = TXS_KERNELS(call, points),
                       .points = points,
                       .centre_of = histogram->centre_of,
                       .nearest = TXS_NEW(call, float, points->stride),
                       .farthest = TXS_NEW(call, float, blocks)};
    if (!txs_ok(call))
        return false;
    for (size_t i = points->stride; i-- > 0;) {
        job.nearest[i] = points->weights[i] > 0.0f ? FLT_MAX : 0.0f;
        job.chosen = points->weights[i] > 0.0f ? i : job.chosen;
    }

    const float limit = tolerance * tolerance;
    while (txs_parallel(call, "clustering", blocks, update_nearest, &job) &&
           ++job.centre < max_centres) {
        size_t block = 0;
        for (size_t i = 1; i < blocks; i++)
            block = job.farthest[i] > job.farthest[block] ? i : block;
        if (job.farthest[block] <= limit)
            break;
        double golden = job.centre / 2 * GOLDEN_RATIO;
        job.chosen = (size_t)((golden - (double)(size_t)golden) * (double)points->count);
        if (job.centre % 2 || job.nearest[job.chosen] <= limit)
            for (job.chosen = block * BLOCK; job.nearest[job.chosen] != job.farthest[block];)
                job.chosen++;
    }
    txs_release(call, mark);
    return txs_group_centroids(call, points, job.centre_of, 0, job.centre, &histogram->centres);
}
