/* The growing window that finds the class count (Spann 1985, section 3.5.3.3). The radius grows by
 * a ratio, so the data's units do not matter. Two runs agree when, either way round,
 * nearly all the weight stays together. Cost: one clustering for each window tried.
 */
#include <string.h>

#include "papers/cluster/cluster.h"

static const float GROWTH = 1.1f;    /* of the radius: fine enough that a stable range holds two */
static const double AGREEMENT = 0.9; /* of the weight; the rest may be points between clusters */

/* Whether nearly all the weight of each cluster of `a` lies in one cluster of `b`. */
static bool maps_onto(const txs_points *points, const uint16_t *a, const uint16_t *b) {
    /* A majority vote (Boyer and Moore) finds each cluster's match without a table of pairs. */
    uint16_t matches[TEXSEG_MAX_CLUSTERS + 1] = {0};
    uint32_t leads[TEXSEG_MAX_CLUSTERS + 1] = {0};
    for (size_t i = 0; i < points->count; i++) {
        if (!leads[a[i]])
            matches[a[i]] = b[i];
        leads[a[i]] += matches[a[i]] == b[i] ? 1 : (uint32_t)-1;
    }
    double together = 0.0, total = 0.0;
    for (size_t i = 0; i < points->count; i++) {
        together += matches[a[i]] == b[i] ? points->weights[i] : 0.0f;
        total += points->weights[i];
    }
    return together >= AGREEMENT * total;
}

bool txs_grow_window(txs_call *call, const txs_histogram *histogram, size_t agreeing,
                     txs_repair repair, void *user, float *radius, uint16_t *labels,
                     size_t *n_clusters) {
    const txs_points *points = histogram->points;
    uint16_t *trial = TXS_NEW(call, uint16_t, points->count);
    size_t run = 0, found = 0;
    for (float window = *radius; run < agreeing; window *= GROWTH) {
        if (!txs_ok(call) || !txs_local_centroids(call, histogram, window, trial, &found))
            return false;
        bool last = found == 1; /* no wider window can differ */
        if (!repair(call, user, trial, &found))
            run = 0;
        else if (run && maps_onto(points, labels, trial) && maps_onto(points, trial, labels))
            run++;
        else
            run = 1;
        memcpy(labels, trial, points->count * sizeof *labels);
        *n_clusters = found;
        *radius = window;
        if (last)
            break;
    }
    txs_free(call, trial);
    return txs_ok(call);
}
