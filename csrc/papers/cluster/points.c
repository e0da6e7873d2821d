/* Clustering of the caller's own points, which have no positions in an image to judge a partition
 * by. The window starts where a typical point has enough others in reach (Spann 1985, section
 * 5.3.2.1), clusters of a few stray points join the nearest real one, and a partition counts
 * only if a valley parts each cluster from the next.
 *
 * Cost: one clustering for each window tried, and points x clusters to check it.
 */
#include <math.h>

#include "labels/labels.h"
#include "papers/cluster/cluster.h"
#include "runtime/select.h"

enum {
    PROBES = 63,       /* points over which a median is taken */
    COMPANIONS = 1024, /* points to which a probe's distances are measured */
    AGREEING_WINDOWS = 2
};

#define STRAY_SHARE 0.03      /* of the heaviest cluster's weight; a lighter one is strays */
#define MAX_STRAYS 0.1        /* of all the weight; more means that the window is too narrow */
#define VALLEY_DEVIATIONS 2.2 /* of a Poisson count, by which a valley must lie below the peak */
#define BIN_RADIUS (1.0f / 16.0f) /* of the window's: small enough to move no centroid much */
/* Bounds the first window's squared radius where points coincide. They span ±1. */
#define MAX_TIED_REACH (1.0 / 64.0)

/* Shifts the points to their median and scales them into ±1. Returns the scale, or 0 on failure. */
static double load(txs_call *call, const double *values, const double *weights,
                   txs_points *points) {
    size_t count = points->count, dimensions = points->dimensions, drawn = txs_min(count, PROBES);
    double *middles = TXS_NEW(call, double, dimensions), reach = 0.0, heaviest = 0.0;
    for (size_t i = 0; i < count * dimensions; i++)
        if (!TXS_REQUIRE(call, fabs(values[i]) < 1e300,
                         "points must be finite, and below 1e300 in size"))
            return 0.0;
    for (size_t i = 0; weights && i < count; i++) {
        if (!TXS_REQUIRE(call, weights[i] > 0.0 && isfinite(weights[i]),
                         "weights must be positive and finite"))
            return 0.0;
        heaviest = fmax(heaviest, weights[i]);
    }
    for (size_t d = 0; d < dimensions; d++) {
        double sample[PROBES];
        for (size_t i = 0; i < drawn; i++)
            sample[i] = values[i * (count / drawn) * dimensions + d];
        middles[d] = txs_median(sample, drawn);
        for (size_t i = 0; i < count; i++)
            reach = fmax(reach, fabs(values[i * dimensions + d] - middles[d]));
    }
    int exponent;
    frexp(fmax(reach, 1e-300), &exponent);
    double scale = ldexp(1.0, -exponent); /* a power of two rounds nothing */
    for (size_t i = 0; i < count; i++) {
        for (size_t d = 0; d < dimensions; d++)
            points->at[d * points->stride + i] =
                (float)((values[i * dimensions + d] - middles[d]) * scale);
        points->weights[i] = weights ? (float)fmax(weights[i] / heaviest, 1e-20) : 1.0f;
    }
    return scale;
}

/* The median, over some points, of the distance that takes in the nearest few percent of others. */
static float first_radius(const txs_points *points) {
    size_t probes = txs_min(points->count, PROBES), others = txs_min(points->count, COMPANIONS);
    double reaches[PROBES], distances[COMPANIONS];
    for (size_t i = 0; i < probes; i++) {
        size_t apart = 0;
        for (size_t j = 0; j < others; j++) {
            distances[apart] = txs_point_distance(points, (uint64_t)points->count * i / probes,
                                                  points, (uint64_t)points->count * j / others);
            apart += distances[apart] > 0.0;
        }
        /* Where many points coincide, as whole numbers do, the window must reach the next value. */
        size_t wanted = (size_t)sqrt((double)others), same = others - apart;
        reaches[i] = !apart ? 1.0
                     : same > wanted
                         ? fmin(2.0 * txs_select(distances, apart, 0), MAX_TIED_REACH)
                         : txs_select(distances, apart, txs_min(wanted - same, apart - 1));
    }
    return (float)fmax(sqrt(txs_median(reaches, probes)), 1e-15);
}

/* The centroid nearest to the one given, among the others that weigh at least `min_weight`. */
static size_t nearest_other(const txs_points *centroids, size_t index, double min_weight) {
    size_t best = index;
    float nearest = INFINITY;
    for (size_t i = 0; i < centroids->count; i++) {
        if (i == index || centroids->weights[i] < min_weight)
            continue;
        float distance = txs_point_distance(centroids, index, centroids, i);
        best = distance < nearest ? i : best;
        nearest = fminf(distance, nearest);
    }
    return best;
}

/* Returns whether the strays were few. */
static bool merge_strays(txs_call *call, const txs_points *points, txs_points *centroids,
                         uint16_t *labels, size_t *n_clusters) {
    size_t count = *n_clusters;
    if (!txs_group_centroids(call, points, labels, 1, count, centroids))
        return false;
    double total = 0.0, strays = 0.0, min_weight = 0.0;
    for (size_t i = 0; i < count; i++) {
        total += centroids->weights[i];
        min_weight = fmax(min_weight, STRAY_SHARE * centroids->weights[i]);
    }
    uint16_t new_ids[TEXSEG_MAX_CLUSTERS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        bool stray = centroids->weights[i] < min_weight;
        new_ids[i + 1] = (uint16_t)(1 + (stray ? nearest_other(centroids, i, min_weight) : i));
        strays += stray ? centroids->weights[i] : 0.0;
    }
    return txs_relabel(call, labels, points->count, new_ids) &&
           txs_number_by_area(call, labels, points->count, count + 1, NULL, n_clusters) &&
           strays <= MAX_STRAYS * total;
}

/* Whether, along the line from cluster `a` to cluster `b`, their points thin out in the middle by
 * more than chance. The lightest point counts as one draw. */
static bool has_valley(const txs_points *points, const uint16_t *labels,
                       const txs_points *centroids, size_t a, size_t b) {
    double near[3] = {0.0}, draw = 1.0; /* the weight near a, near the middle and near b */
    float length = txs_point_distance(centroids, a, centroids, b);
    for (size_t i = 0; i < points->count; i++) {
        if (labels[i] != a + 1 && labels[i] != b + 1)
            continue;
        float along = (txs_point_distance(points, i, centroids, a) -
                       txs_point_distance(points, i, centroids, b)) /
                      length; /* -1 at a, 1 at b */
        for (int place = 0; place < 3; place++)
            near[place] +=
                fabsf(along - (float)(place - 1)) < 1.0f / 3.0f ? points->weights[i] : 0.0;
        draw = fmin(draw, points->weights[i]);
    }
    double peak = fmin(near[0], near[2]);
    return peak - near[1] > VALLEY_DEVIATIONS * sqrt(draw * (peak + near[1]));
}

static bool repair(txs_call *call, void *user, uint16_t *labels, size_t *n_clusters) {
    const txs_points *points = user;
    size_t mark = txs_mark(call);
    txs_points centroids = txs_new_points(call, *n_clusters, points->dimensions);
    bool acceptable = merge_strays(call, points, &centroids, labels, n_clusters) &&
                      txs_group_centroids(call, points, labels, 1, *n_clusters, &centroids);
    for (size_t i = 0; acceptable && *n_clusters > 1 && i < *n_clusters; i++)
        acceptable = txs_report(call, "clustering", 0.0) &&
                     has_valley(points, labels, &centroids, i, nearest_other(&centroids, i, 0.0));
    txs_release(call, mark);
    return acceptable;
}

static void cluster(txs_call *call, const double *values, const double *weights, size_t count,
                    size_t dimensions, double *window, uint16_t *labels, size_t *n_clusters) {
    txs_limit_workers(call, count * dimensions);
    txs_points points = txs_new_points(call, count, dimensions);
    double scale = txs_ok(call) ? load(call, values, weights, &points) : 0.0;
    if (!txs_ok(call))
        return;
    float radius = *window ? (float)fmin(*window * scale, 1e15) : first_radius(&points);
    float tolerance = count > TEXSEG_MAX_CLUSTERS ? radius * BIN_RADIUS : 0.0f;
    txs_histogram histogram;
    if (!txs_quantise(call, &points, TEXSEG_MAX_CLUSTERS, tolerance, &histogram))
        return;
    if (*window)
        txs_local_centroids(call, &histogram, radius, labels, n_clusters);
    else if (txs_grow_window(call, &histogram, AGREEING_WINDOWS, repair, &points, &radius, labels,
                             n_clusters))
        *window = radius / scale;
    if (txs_ok(call))
        txs_number_by_area(call, labels, count, *n_clusters + 1, NULL, n_clusters);
}

texseg_status texseg_cluster(texseg_context *context, const double *points, const double *weights,
                             size_t count, size_t dimensions, double *window, uint16_t *labels,
                             size_t *n_clusters) {
    txs_call call;
    if (txs_begin(&call, context) &&
        TXS_REQUIRE(&call, points && window && labels && n_clusters,
                    "points, window, labels or n_clusters is NULL") &&
        TXS_REQUIRE(&call, count >= 1 && count <= INT32_MAX,
                    "there must be 1 to 2^31 - 1 points") &&
        TXS_REQUIRE(&call, dimensions >= 1 && dimensions <= 65536,
                    "points must have 1 to 65536 dimensions") &&
        TXS_REQUIRE(&call, *window >= 0.0, "window must be positive, or 0 to find it"))
        cluster(&call, points, weights, count, dimensions, window, labels, n_clusters);
    return txs_end(&call);
}
