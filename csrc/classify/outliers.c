/* Outliers by Mahalanobis distance. A cell with P pointwise features x, in a class with mean m and
 * covariance S, is an outlier if
 *
 *     (x - m)' S^-1 (x - m) > OUTLIER_DISTANCE P
 *
 * If brightness is ignored, x is first brought to the class's brightness and contrast, and the
 * luminance's intensities are left out.
 *
 * Cost: P² for each cell, and P³ for each class.
 */
#include "classify/outliers.h"

#include "features/illumination.h"

_Static_assert(TXS_POINTWISE_LUMINANCE + (TXS_MAX_CHANNELS - 1) * TXS_POINTWISE_CHROMA <=
                   TXS_MAX_GAUSSIAN_COLUMNS,
               "the class Gaussians must hold the pointwise features");

/* Squared standard deviations for each feature. A class's own cells average 1. */
#define OUTLIER_DISTANCE 2.0f
#define MIN_VARIANCE 1e-3f /* so that a flat class tolerates a trace of noise */

typedef struct outlier_job {
    txs_dense dense;
    const txs_gaussians *gaussians;
    const txs_features *features;
    const txs_label_map *classes;
    float *whiteners, *outliers;
} outlier_job;

static void test_cells(void *argument, size_t index, size_t worker) {
    (void)worker;
    const outlier_job *job = argument;
    const txs_preprocessing *preprocessing = job->features->preprocessing;
    const txs_cells *cells = &job->features->cells;
    size_t size = job->gaussians->columns;
    size_t used = txs_pointwise_count(preprocessing->channels) -
                  (preprocessing->ignore_brightness ? TXS_INTENSITIES : 0);
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(cells));
    for (size_t cell = span.begin; cell < span.end; cell++) {
        size_t k = job->classes->labels[cell];
        if (!k)
            continue;
        const float *mean = job->gaussians->means + k * size;
        float offset[TXS_MAX_GAUSSIAN_COLUMNS], white[TXS_MAX_GAUSSIAN_COLUMNS];
        txs_take_pointwise(cells->features + cell * cells->columns, preprocessing->channels,
                           offset);
        if (preprocessing->ignore_brightness)
            txs_relight_pointwise(preprocessing, mean, offset);
        job->dense->add_scaled(mean, -1.0f, size, offset);
        txs_multiply(job->dense, offset, job->whiteners + k * size * size, 1, size, size, white);
        job->outliers[cell * TXS_VECTOR] =
            job->dense->dot(white, white, size) > OUTLIER_DISTANCE * (float)used;
    }
}

/* Leaves the marginal covariance of the other features. */
static void drop_intensities(float *covariance, size_t size) {
    for (size_t i = 0; i < TXS_INTENSITIES; i++)
        for (size_t j = 0; j < size; j++)
            covariance[i * size + j] = covariance[j * size + i] = 0.0f;
}

bool txs_find_outliers(txs_call *call, const txs_gaussians *gaussians, const txs_features *features,
                       const txs_label_map *classes, txs_cells *outliers) {
    *outliers = txs_new_map(call, &features->cells);
    size_t mark = txs_mark(call), size = gaussians->columns;
    outlier_job job = {TXS_KERNELS(call, dense),
                       gaussians,
                       features,
                       classes,
                       TXS_NEW(call, float, (gaussians->count + 1) * size * size),
                       outliers->features};
    float *covariance = TXS_NEW(call, float, size *size);
    for (size_t k = 1; txs_ok(call) && k <= gaussians->count; k++) {
        memcpy(covariance, gaussians->covariances + k * size * size,
               size * size * sizeof *covariance);
        if (features->preprocessing->ignore_brightness)
            drop_intensities(covariance, size);
        txs_loading loading = {txs_loading_for(gaussians->sample_counts[k]), MIN_VARIANCE};
        txs_whitening(job.dense, covariance, size, loading, job.whiteners + k * size * size);
    }
    txs_parallel(call, "unknown", txs_cell_tasks(outliers), test_cells, &job);
    txs_release(call, mark);
    return txs_ok(call);
}
