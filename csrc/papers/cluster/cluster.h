/* Local centroid clustering, which is a blurring mean shift with a flat kernel. It has three steps:
 * points are quantised to a bounded number of weighted centres (the thesis's masses), the centres
 * move to their local centroids, and the window grows until the partition settles. */
#ifndef TXS_CLUSTER_CLUSTER_H
#define TXS_CLUSTER_CLUSTER_H

#include "kernels/points.h"
#include "runtime/call.h"

/* Coordinate d of point i is at[d * stride + i]. The padding up to the stride weighs nothing. */
typedef struct txs_points {
    size_t count, dimensions, stride;
    float *at, *weights;
} txs_points;

/* All zero. Check txs_ok before use. */
txs_points txs_new_points(txs_call *call, size_t count, size_t dimensions);

/* Sets `centroids`, which has room for `n_groups`, to the weighted centroid and the total weight of
 * each group. Point i is in group groups[i] - first; those below `first` are in none. */
bool txs_group_centroids(txs_call *call, const txs_points *points, const uint16_t *groups,
                         size_t first, size_t n_groups, txs_points *centroids);

/* The squared distance between point i of `a` and point j of `b`. */
static inline float txs_point_distance(const txs_points *a, size_t i, const txs_points *b,
                                       size_t j) {
    float sum = 0.0f;
    for (size_t d = 0; d < a->dimensions; d++) {
        float step = a->at[d * a->stride + i] - b->at[d * b->stride + j];
        sum += step * step;
    }
    return sum;
}

/* The sparse histogram: each point of positive weight belongs to one centre. */
typedef struct txs_histogram {
    const txs_points *points;
    txs_points centres;
    uint16_t *centre_of; /* per point */
} txs_histogram;

/* Makes at most `max_centres` centres, and fewer once every point is within `tolerance` of one.
 * Some point must have a positive weight. */
bool txs_quantise(txs_call *call, const txs_points *points, size_t max_centres, float tolerance,
                  txs_histogram *histogram);

/* Labels the points from 1 by the centroid that they reach, and those of no weight with 0. */
bool txs_local_centroids(txs_call *call, const txs_histogram *histogram, float radius,
                         uint16_t *labels, size_t *n_clusters);

/* Repairs a partition, leaving its labels 1 to *n_clusters. Returns whether it is acceptable; one
 * cluster always is. */
typedef bool (*txs_repair)(txs_call *call, void *user, uint16_t *labels, size_t *n_clusters);

/* Widens `*radius` until `agreeing` successive windows give the same acceptable partition. */
bool txs_grow_window(txs_call *call, const txs_histogram *histogram, size_t agreeing,
                     txs_repair repair, void *user, float *radius, uint16_t *labels,
                     size_t *n_clusters);

#endif
