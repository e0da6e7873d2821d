/* k-means on the leading principal components of a sample, from several starts.
 *
 * Two clusters are distinct if, along the line through their centres, they lie MIN_SEPARATION of
 * their own deviations apart. The halves of a uniform cloud lie 3.5 apart, and of a Gaussian 2.7.
 * Noise can be distinct too, so each cluster must also hold together from node to node.
 *
 * Reference: Arthur and Vassilvitskii, k-means++, 2007.
 * Cost: a covariance of the features; the rest is small and fixed.
 */
#include "extra/clusters.h"

#include <math.h>

#include "extra/landmarks.h"
#include "labels/labels.h"
#include "runtime/select.h"

enum { POINTS = 1024, AXES = 16, STARTS = 4, ROUNDS = 12, MOST = TXS_MAX_EXTRA_CLUSTERS };
_Static_assert(MOST % TXS_VECTOR == 0, "the centres serve as landmarks");

#define MIN_SEPARATION 5.5f
#define MIN_SHARE 0.02f    /* of a distinct cluster */
#define MIN_COHESION 0.3f  /* from 0, if neighbours are in a cluster by chance, to 1 */
#define DOUBTFUL_SHARE 0.4 /* of a cluster's points, which make no seeds */

typedef struct clustering {
    size_t count;
    float centres[MOST][AXES], error;
} clustering;

typedef struct cloud {
    size_t count, n_pairs;
    float *points;    /* [rows][AXES]: the marks, and then the samples' pairs of neighbours */
    float *distances; /* [rows][MOST] */
    uint16_t *labels; /* [rows] */
} cloud;

static bool project(txs_call *call, const txs_extra_samples *s, cloud *c) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t n = s->columns, rows = s->marks.count + 2 * s->n_unmarked;
    *c = (cloud){s->marks.count, s->n_unmarked, .points = TXS_NEW(call, float, rows *AXES)};
    c->distances = TXS_NEW(call, float, rows *MOST);
    c->labels = TXS_NEW(call, uint16_t, rows);
    size_t mark = txs_mark(call);
    float *covariance = TXS_NEW(call, float, n *n), values[AXES];
    float *vectors = TXS_ZEROS(call, float, AXES *n), *work = TXS_NEW(call, float, AXES *n);
    txs_product_plan plan = txs_plan(s->rows, s->rows, n, c->count, n, covariance);
    plan.left_row_step = 1, plan.left_inner_step = n;
    if (!txs_multiply_in_parallel(call, plan))
        return false;
    for (size_t i = 0; n <= AXES && i < n; i++)
        vectors[i * n + i] = 1.0f;
    if (n > AXES)
        txs_leading_eigenvectors(dense, covariance, n, AXES, work, vectors, values);
    txs_transpose(vectors, AXES, n, work);
    txs_multiply(dense, s->rows, work, rows, n, AXES, c->points);
    txs_release(call, mark);
    return true;
}

/* Labels the first `rows` points by their nearest centres, and sums their squared distances. */
static bool assign(txs_call *call, const cloud *c, size_t rows, clustering *k) {
    size_t mark = txs_mark(call);
    txs_landmarks centres = txs_new_landmarks(call, k->centres[0], MOST, AXES);
    if (!txs_ok(call))
        return false;
    txs_measure_landmarks(&centres, c->points, rows, c->distances);
    k->error = 0.0f;
    for (size_t i = 0; i < rows; i++) {
        const float *row = c->distances + i * MOST;
        uint16_t best = 0;
        for (uint16_t j = 1; j < k->count; j++)
            best = row[j] < row[best] ? j : best;
        c->labels[i] = best;
        k->error += row[best];
    }
    txs_release(call, mark);
    return true;
}

static void move_centres(const cloud *c, clustering *k) {
    float sums[MOST][AXES] = {{0}}, sizes[MOST] = {0};
    for (size_t i = 0; i < c->count; i++) {
        sizes[c->labels[i]]++;
        for (size_t axis = 0; axis < AXES; axis++)
            sums[c->labels[i]][axis] += c->points[i * AXES + axis];
    }
    for (size_t j = 0; j < k->count; j++)
        for (size_t axis = 0; sizes[j] > 0.0f && axis < AXES; axis++)
            k->centres[j][axis] = sums[j][axis] / sizes[j];
}

static bool k_means(txs_call *call, const cloud *c, size_t count, clustering *best) {
    uint32_t random = 1;
    for (size_t start = 0; start < STARTS; start++) {
        clustering k = {0};
        for (size_t pick = txs_pick_in_part(0, 1, c->count, &random); k.count < count;) {
            memcpy(k.centres[k.count++], c->points + pick * AXES, sizeof *k.centres);
            if (!assign(call, c, c->count, &k))
                return false;
            float left = txs_random_unit(&random) * k.error;
            for (pick = 0; pick + 1 < c->count; pick++)
                if ((left -= c->distances[pick * MOST + c->labels[pick]]) < 0.0f)
                    break;
        }
        float before = INFINITY;
        for (size_t round = 0; round < ROUNDS && k.error < before; round++) {
            before = k.error;
            move_centres(c, &k);
            if (!assign(call, c, c->count, &k))
                return false;
        }
        if (!start || k.error < best->error)
            *best = k;
    }
    return assign(call, c, c->count + 2 * c->n_pairs, best);
}

static bool holds_together(const cloud *c, size_t label) {
    const uint16_t *here = c->labels + c->count, *beside = here + c->n_pairs;
    float own = 0.0f, both = 0.0f;
    for (size_t i = 0; i < c->n_pairs; i++) {
        own += here[i] == label;
        both += here[i] == label && beside[i] == label;
    }
    float chance = own / (float)c->n_pairs;
    return own > 0.0f && both / own - chance > MIN_COHESION * (1.0f - chance);
}

/* With L between their centres, a point's two squared distances differ by 2 L x its place. */
static bool are_distinct(const cloud *c, size_t a, size_t b) {
    double sizes[2] = {0}, sums[2] = {0}, squares[2] = {0}, means[2], variance = 0.0;
    for (size_t i = 0; i < c->count; i++)
        if (c->labels[i] == a || c->labels[i] == b) {
            double place = c->distances[i * MOST + a] - c->distances[i * MOST + b];
            size_t side = c->labels[i] == b;
            sizes[side]++, sums[side] += place, squares[side] += place * place;
        }
    for (size_t side = 0; side < 2; side++) {
        if (sizes[side] < MIN_SHARE * (double)c->count)
            return false;
        means[side] = sums[side] / sizes[side];
        variance += 0.5 * fmax(squares[side] / sizes[side] - means[side] * means[side], 0.0);
    }
    return means[1] - means[0] > MIN_SEPARATION * sqrt(variance);
}

/* Keeps the surest points of each cluster. It leaves a count of 0 if one has no points. */
static bool choose_seeds(txs_call *call, const cloud *c, size_t count, txs_extra_clusters *out) {
    double margins[POINTS], own[POINTS];
    for (size_t i = 0; i < c->count; i++) {
        const float *row = c->distances + i * MOST;
        margins[i] = HUGE_VAL;
        for (size_t j = 0; j < count; j++)
            if (j != c->labels[i])
                margins[i] = fmin(margins[i], row[j] - row[c->labels[i]]);
        out->ids[i] = (uint16_t)(c->labels[i] + 1);
    }
    if (!txs_number_by_area(call, out->ids, c->count, count + 1, NULL, &out->count))
        return false;
    out->count = out->count == count ? count : 0;
    for (size_t j = 0; j < out->count; j++) {
        size_t n = 0;
        for (size_t i = 0; i < c->count; i++)
            if (c->labels[i] == j)
                own[n++] = margins[i];
        double least = txs_select(own, n, (size_t)(DOUBTFUL_SHARE * (double)n));
        for (size_t i = 0; i < c->count; i++)
            if (c->labels[i] == j && margins[i] < least)
                out->ids[i] = 0;
    }
    return true;
}

bool txs_cluster_extra(txs_call *call, const txs_extra_images *images, size_t wanted, size_t most,
                       txs_extra_clusters *out) {
    *out = (txs_extra_clusters){.ids = TXS_NEW(call, uint16_t, POINTS)};
    txs_extra_samples samples;
    cloud c;
    if (!txs_sample_extra(call, images, NULL, NULL, &(txs_marks){0}, POINTS, &samples) ||
        !project(call, &samples, &c))
        return false;
    txs_free(call, samples.rows);
    out->marks = samples.marks;
    size_t fewest = txs_max(wanted, 2);
    for (size_t count = txs_min(wanted ? wanted : most, MOST); count >= fewest; count--) {
        clustering k;
        if (!k_means(call, &c, count, &k))
            return false;
        size_t cohesive = 0;
        out->distinct = true;
        for (size_t a = 0; a < count; a++) {
            cohesive += holds_together(&c, a);
            for (size_t b = 0; b < a; b++)
                out->distinct &= are_distinct(&c, a, b);
        }
        if (cohesive == count && (wanted || out->distinct))
            return choose_seeds(call, &c, count, out);
    }
    return true;
}
