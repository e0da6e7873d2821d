/* The classes of the top nodes: local centroid clustering under the spatial checks, at a given
 * window, at the first window that settles, or at one narrow enough for a wanted count. Surplus
 * classes, with means m and n nodes, are merged by Ward's criterion, the least
 *
 *     cost = |m_a - m_b|² n_a n_b / (n_a + n_b)
 *
 * Reference: Spann's thesis (1985), section 3.5.3; Ward, Hierarchical grouping to optimize an
 * objective function, 1963.
 * Cost: one clustering for each window tried, and classes² for each merge.
 */
#include <math.h>
#include <string.h>

#include "papers/quadtree/quadtree.h"

enum {
    AGREEING_WINDOWS = 2,
    NARROWINGS = 5 /* windows tried for a wanted count; the last is a third of the first */
};

#define NARROWING 0.75f /* of the radius, from one of those to the next */
/* The first radius, in noise deviations: a base, and a share of the spacing of nodes. */
#define BASE_RADIUS 0.8f
#define RADIUS_PER_SPACING 0.3f
/* Bins of the histogram along a radius. A wanted count needs finer ones, as its window narrows. */
#define BINS_PER_RADIUS 3.0f
#define BINS_PER_RADIUS_IF_COUNTED 16.0f
/* The Ward cost that splitting noise alone can reach: a base, and a multiple of the spacing². */
#define CHANCE_COST 80.0
#define CHANCE_COST_PER_SPACING 8.0

typedef struct spatial_check {
    const txs_top *top;
    double compactness;
} spatial_check;

static bool repair(txs_call *call, void *user, uint16_t *labels, size_t *n_classes) {
    const spatial_check *check = user;
    return txs_keep_compact(call, check->top, check->compactness, labels, n_classes);
}

static double ward_cost(const txs_points *means, size_t i, size_t j) {
    double a = means->weights[i], b = means->weights[j];
    return a * b / (a + b) * txs_point_distance(means, i, means, j);
}

/* Merges the cheapest pair while there are more classes than `wanted` or it costs too little. */
static bool merge_down(txs_call *call, const txs_points *points, size_t wanted, double min_cost,
                       uint16_t *labels, size_t *n_classes) {
    size_t mark = txs_mark(call), count = *n_classes;
    txs_points means = txs_new_points(call, count, points->dimensions);
    double *costs = TXS_NEW(call, double, count *count);
    if (!txs_group_centroids(call, points, labels, 1, count, &means))
        return false;
    uint16_t new_ids[TEXSEG_QUADTREE_MAX_CLASSES + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        new_ids[i + 1] = (uint16_t)(i + 1);
        for (size_t j = 0; j < count; j++)
            costs[i * count + j] = j < i ? ward_cost(&means, i, j) : INFINITY;
    }
    for (size_t left = count; left > 1; left--) {
        size_t best = 0;
        for (size_t k = 1; k < count * count; k++)
            best = costs[k] < costs[best] ? k : best;
        if (left <= wanted && costs[best] >= min_cost)
            break;
        size_t gone = best / count, kept = best % count;
        float total = means.weights[kept] + means.weights[gone];
        for (float *row = means.at; row < means.weights; row += means.stride)
            row[kept] += (row[gone] - row[kept]) * (means.weights[gone] / total);
        means.weights[kept] = total;
        means.weights[gone] = 0.0f;
        for (size_t k = 0; k < count; k++) {
            costs[gone * count + k] = costs[k * count + gone] = INFINITY;
            if (k != kept && means.weights[k])
                costs[txs_max(k, kept) * count + txs_min(k, kept)] = ward_cost(&means, k, kept);
            if (new_ids[k + 1] == gone + 1)
                new_ids[k + 1] = (uint16_t)(kept + 1);
        }
    }
    txs_release(call, mark);
    return txs_relabel(call, labels, points->count, new_ids) &&
           txs_number_by_area(call, labels, points->count, count + 1, NULL, n_classes);
}

/* Classes that chance could have set so far apart, given their sizes, are one. */
static bool repair_and_merge(txs_call *call, void *user, uint16_t *labels, size_t *n_classes) {
    const txs_top *top = ((const spatial_check *)user)->top;
    double chance = CHANCE_COST + CHANCE_COST_PER_SPACING * top->spacing * top->spacing;
    return repair(call, user, labels, n_classes) &&
           merge_down(call, &top->points, *n_classes, chance, labels, n_classes);
}

static bool find_wanted(txs_call *call, const txs_histogram *histogram, spatial_check *check,
                        size_t wanted, float *radius, uint16_t *labels, size_t *n_classes) {
    const txs_points *points = histogram->points;
    for (int attempt = 0; attempt < NARROWINGS; attempt++, *radius *= NARROWING) {
        if (!txs_local_centroids(call, histogram, *radius, labels, n_classes))
            return false;
        bool acceptable = repair(call, check, labels, n_classes);
        if (acceptable && *n_classes >= wanted)
            return merge_down(call, points, wanted, 0.0, labels, n_classes);
    }
    /* No window gives so many compact classes, so the weighted centres themselves are merged. */
    *radius = 0.0f;
    return txs_local_centroids(call, histogram, 0.0f, labels, n_classes) &&
           merge_down(call, points, wanted, 0.0, labels, n_classes) &&
           txs_keep_compact(call, check->top, 0.0, labels, n_classes);
}

bool txs_find_classes(txs_call *call, const txs_top *top, const texseg_quadtree_settings *settings,
                      uint16_t *labels, size_t *n_classes, double *window) {
    /* The first window grows with the spacing of nodes, and so with dimension (equation 5.54). */
    float radius = settings->window ? (float)settings->window
                                    : RADIUS_PER_SPACING * top->spacing + BASE_RADIUS;
    size_t mark = txs_mark(call);
    spatial_check check = {top, settings->compactness};
    txs_histogram histogram;
    if (!txs_quantise(call, &top->points, TEXSEG_QUADTREE_MAX_CLASSES,
                      radius / (settings->n_classes ? BINS_PER_RADIUS_IF_COUNTED : BINS_PER_RADIUS),
                      &histogram))
        return false;
    if (settings->n_classes)
        find_wanted(call, &histogram, &check, settings->n_classes, &radius, labels, n_classes);
    else if (!settings->window)
        txs_grow_window(call, &histogram, AGREEING_WINDOWS, repair_and_merge, &check, &radius,
                        labels, n_classes);
    else if (txs_local_centroids(call, &histogram, radius, labels, n_classes))
        repair(call, &check, labels, n_classes);
    *window = radius;
    txs_release(call, mark);
    return txs_ok(call);
}
