/* Local centroid clustering at one window. In each round, every centre x_i, of weight w_i, moves to
 *
 *     Σ w_j x_j / Σ w_j    over the centres with |x_j - x_i| ≤ radius
 *
 * Centres that meet become one, and a look-up table follows the moves. It ends when no centre has
 * another in its window.
 *
 * Reference: Spann's thesis (1985), sections 3.5.3 and 5.3.2.
 * Cost: centres² x dimensions a round. The centres dwindle within a few rounds.
 */
#include "papers/cluster/cluster.h"

enum {
    MAX_ROUNDS = 50,             /* a guard against rounding that never settles */
    PRODUCTS_PER_TASK = 1 << 18, /* enough to repay handing a task to a thread */
    NO_GROUP = UINT16_MAX
};

/* Centres this close, as a share of the radius, have met. */
static const float MEETING = 1.0f / 16.0f;

typedef struct shift_job {
    const txs_points_kernels *kernels;
    txs_points centres, moved;
    float radius;
    size_t per_task;
} shift_job;

static void distances_from(const shift_job *job, const txs_points *points, size_t index,
                           size_t first, float *out) {
    job->kernels->distances(points->at + first, points->stride, points->dimensions,
                            txs_round_up(points->count, TXS_LANES) - first, points->at + index,
                            points->stride, out + first);
}

static void move_centres(void *argument, size_t index, size_t worker) {
    (void)worker;
    const shift_job *job = argument;
    const txs_points *centres = &job->centres;
    size_t padded = txs_round_up(centres->count, TXS_LANES);
    txs_span part = txs_task_span(index, job->per_task, centres->count);
    float window[TEXSEG_MAX_CLUSTERS];
    for (size_t i = part.begin; i < part.end; i++) {
        distances_from(job, centres, i, 0, window);
        float weight = job->kernels->weights_within(window, centres->weights, padded,
                                                    job->radius * job->radius);
        bool alone = weight == centres->weights[i];
        for (size_t d = 0; d < centres->dimensions; d++) {
            const float *row = centres->at + d * centres->stride;
            job->moved.at[d * centres->stride + i] =
                alone ? row[i] : job->kernels->dot(window, row, padded) / weight;
        }
    }
}

static bool any_moved(const shift_job *job) {
    for (size_t i = 0; i < job->centres.count; i++)
        if (txs_point_distance(&job->centres, i, &job->moved, i) > 0.0f)
            return true;
    return false;
}

/* Each centre without a group starts one, of those it has met. Returns the number of groups. */
static size_t group_meetings(const shift_job *job, uint16_t *groups) {
    size_t count = job->moved.count, n_groups = 0;
    float distances[TEXSEG_MAX_CLUSTERS], limit = job->radius * MEETING * job->radius * MEETING;
    for (size_t i = 0; i < count; i++)
        groups[i] = NO_GROUP;
    for (size_t i = 0; i < count; i++) {
        if (groups[i] != NO_GROUP)
            continue;
        distances_from(job, &job->moved, i, i - i % TXS_LANES, distances);
        for (size_t j = i; j < count; j++)
            groups[j] = ((distances[j] <= limit) & (groups[j] == NO_GROUP)) ? (uint16_t)n_groups
                                                                            : groups[j];
        n_groups++;
    }
    return n_groups;
}

bool txs_local_centroids(txs_call *call, const txs_histogram *histogram, float radius,
                         uint16_t *labels, size_t *n_clusters) {
    size_t mark = txs_mark(call), count = histogram->centres.count;
    size_t dimensions = histogram->centres.dimensions;
    shift_job job = {TXS_KERNELS(call, points), txs_new_points(call, count, dimensions),
                     txs_new_points(call, count, dimensions), radius,
                     txs_ceil_div(PRODUCTS_PER_TASK, count * dimensions)};
    uint16_t table[TEXSEG_MAX_CLUSTERS], groups[TEXSEG_MAX_CLUSTERS];
    for (size_t i = 0; i < count; i++)
        table[i] = (uint16_t)i;
    txs_group_centroids(call, &histogram->centres, table, 0, count, &job.centres);

    for (size_t round = 0; round < MAX_ROUNDS; round++) {
        if (!txs_parallel(call, "clustering", txs_ceil_div(job.centres.count, job.per_task),
                          move_centres, &job))
            return false;
        if (!any_moved(&job))
            break;
        job.moved.count = job.centres.count;
        for (size_t i = 0; i < job.centres.count; i++)
            job.moved.weights[i] = job.centres.weights[i];
        size_t n_groups = group_meetings(&job, groups);
        txs_group_centroids(call, &job.moved, groups, 0, n_groups, &job.centres);
        for (size_t i = 0; i < count; i++)
            table[i] = groups[table[i]];
    }

    const txs_points *points = histogram->points;
    for (size_t i = 0; i < points->count; i++)
        labels[i] = points->weights[i] > 0.0f ? (uint16_t)(table[histogram->centre_of[i]] + 1) : 0;
    *n_clusters = job.centres.count;
    txs_release(call, mark);
    return txs_ok(call);
}
