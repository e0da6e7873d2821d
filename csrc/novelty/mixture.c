/* The means come from k-means, and the covariance S is that of the rows about their own means. With
 * D columns, a row x then lies at the Mahalanobis distance
 *
 *     √(min_k (x - m_k)' S^-1 (x - m_k) / D)
 *
 * Reference: Lee, Lee, Lee and Shin, A simple unified framework for detecting out-of-distribution
 * samples and adversarial attacks, 2018, which has a mean for each class.
 * Cost: D (D + components) products for each row, to fit or to measure; D³ for a metric.
 */
#include "novelty/mixture.h"

#include <math.h>

enum { ROUNDS = 2 }; /* of k-means. The means need only cover the rows, and not be the best ones */

/* The floor lets a flat sample tolerate a trace of noise. */
static const txs_loading loading = {0.003f, 2e-4f};
#define MAX_DISTANCE 1e6f

static txs_metric allocate_metric(txs_call *call, const txs_mixture *mixture) {
    size_t padded = txs_round_up(mixture->count, TXS_VECTOR);
    return (txs_metric){TXS_KERNELS(call, dense),
                        mixture->columns,
                        mixture->count,
                        .means = mixture->means,
                        .products = TXS_ZEROS(call, float, mixture->columns *padded),
                        .biases = TXS_ZEROS(call, float, padded)};
}

/* |x - m|² / 2 = |m|² / 2 - x · m, but for a term that all the means share. */
static void set_scores(const txs_metric *metric) {
    size_t padded = txs_round_up(metric->count, TXS_VECTOR);
    for (size_t k = 0; k < metric->count; k++) {
        const float *mean = metric->means + k * metric->columns;
        metric->biases[k] = 0.5f * metric->dense->dot(mean, mean, metric->columns);
        for (size_t j = 0; j < metric->columns; j++)
            metric->products[j * padded + k] = -mean[j];
    }
}

/* For at most TXS_MIXTURE_BATCH rows, which are whitened already. */
static void find_nearest(const txs_metric *metric, const float *rows, size_t count, float *scores,
                         uint32_t *nearest) {
    size_t padded = txs_round_up(metric->count, TXS_VECTOR);
    txs_product_plan plan =
        txs_plan(rows, metric->products, count, metric->columns, padded, scores);
    plan.bias = metric->biases;
    metric->dense->multiply(&plan);
    for (size_t i = 0; i < count; i++, scores += padded) {
        float least = scores[0];
        uint32_t best = 0;
        for (uint32_t k = 1; k < metric->count; k++) {
            best = scores[k] < least ? k : best;
            least = scores[k] < least ? scores[k] : least;
        }
        nearest[i] = best;
    }
}

/* Moves each mean to the centre of the rows that are nearest to it. One without any stays. */
static void move_means(const txs_metric *metric, const float *rows, size_t count, float *work,
                       uint32_t *nearest) {
    size_t columns = metric->columns, sizes[TXS_MAX_COMPONENTS] = {0};
    set_scores(metric);
    for (size_t i = 0; i < count; i += TXS_MIXTURE_BATCH)
        find_nearest(metric, rows + i * columns, txs_min(TXS_MIXTURE_BATCH, count - i), work,
                     nearest + i);
    for (size_t i = 0; i < count; i++)
        if (!sizes[nearest[i]]++)
            memset(metric->means + nearest[i] * columns, 0, columns * sizeof *metric->means);
    for (size_t i = 0; i < count; i++)
        metric->dense->add_scaled(rows + i * columns, 1.0f / (float)sizes[nearest[i]], columns,
                                  metric->means + nearest[i] * columns);
}

bool txs_fit_mixture(txs_call *call, const float *rows, size_t count, size_t columns,
                     const size_t *starts, size_t components, txs_mixture *mixture) {
    *mixture = (txs_mixture){columns, components, TXS_NEW(call, float, components *columns),
                             TXS_NEW(call, float, columns *columns)};
    size_t mark = txs_mark(call);
    txs_metric plain = allocate_metric(call, mixture);
    float *work = TXS_NEW(call, float, txs_metric_floats(&plain));
    uint32_t *nearest = TXS_NEW(call, uint32_t, count);
    if (!txs_ok(call))
        return false;
    for (size_t k = 0; k < components; k++)
        memcpy(mixture->means + k * columns, rows + starts[k] * columns, columns * sizeof *rows);
    for (size_t round = 0; round < ROUNDS; round++)
        move_means(&plain, rows, count, work, nearest);

    _Static_assert((int)TXS_MIXTURE_BATCH >= (int)TXS_SCATTER_BATCH, "they share the work space");
    txs_scatter scatter = txs_start_scatter(plain.dense, columns, work, mixture->covariance);
    for (size_t i = 0; i < count; i++)
        txs_scatter_difference(&scatter, rows + i * columns, mixture->means + nearest[i] * columns,
                               1.0f);
    float freedom = (float)txs_max(count - txs_min(count, components), 1);
    txs_finish_scatter(&scatter, freedom);
    /* Few rows leave directions that seem to have no variance. */
    txs_regularise(mixture->covariance, columns,
                   (txs_loading){fminf(0.25f * (float)columns / freedom, 1.0f), 0.0f});
    txs_release(call, mark);
    return true;
}

txs_metric txs_new_metric(txs_call *call, const txs_mixture *mixture) {
    size_t columns = mixture->columns;
    txs_metric metric = allocate_metric(call, mixture);
    metric.whiten = TXS_NEW(call, float, columns *columns);
    metric.means = TXS_NEW(call, float, mixture->count *columns);
    float *covariance = TXS_NEW(call, float, columns *columns);
    if (!txs_ok(call))
        return metric;
    memcpy(covariance, mixture->covariance, columns * columns * sizeof *covariance);
    txs_whitening(metric.dense, covariance, columns, loading, metric.whiten);
    txs_multiply(metric.dense, mixture->means, metric.whiten, mixture->count, columns, columns,
                 metric.means);
    set_scores(&metric);
    txs_free(call, covariance);
    return metric;
}

void txs_measure_rows(const txs_metric *metric, const float *rows, size_t count, float *work,
                      float *distances) {
    size_t columns = metric->columns;
    for (size_t first = 0; first < count; first += TXS_MIXTURE_BATCH) {
        size_t batch = txs_min(TXS_MIXTURE_BATCH, count - first);
        uint32_t nearest[TXS_MIXTURE_BATCH];
        txs_multiply(metric->dense, rows + first * columns, metric->whiten, batch, columns, columns,
                     work);
        find_nearest(metric, work, batch, work + batch * columns, nearest);
        for (size_t i = 0; i < batch; i++) {
            float *white = work + i * columns;
            metric->dense->add_scaled(metric->means + nearest[i] * columns, -1.0f, columns, white);
            float distance = sqrtf(metric->dense->dot(white, white, columns) / (float)columns);
            distances[first + i] = distance < MAX_DISTANCE ? distance : MAX_DISTANCE; /* or NaN */
        }
    }
}
