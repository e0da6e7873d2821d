/* A pixel's confidence is the chance that it is on the right side of its border, times the belief
 * of the cells about it in their own classes. A pixel is unknown where most cells about it lie far
 * outside the Gaussians of their classes.
 *
 * Cost: linear in the pixels; pixel features² for each cell to find the unknown.
 */
#include "refine/pixels.h"

#include "refine/borders.h"

#define OUTLIER_DISTANCE 2.0f /* squared deviations for each feature */

/* A value for each cell, in column 0 of TXS_VECTOR so that it can be blurred. */
typedef struct spread_job {
    const txs_source *source;
    const txs_cells *grid;
    size_t side;
    const float *values;
    bool reject; /* clears pixels where the value is over a half; else it scales the confidence */
    uint16_t *labels;
    float *confidence;
} spread_job;

/* The value between a cell and the one `other`, or the cell's own if that one does not count. */
static float blend(const spread_job *job, size_t cell, size_t other, float share) {
    float own = job->values[cell * TXS_VECTOR];
    return job->grid->weights[other] > 0.0f ? own + share * (job->values[other * TXS_VECTOR] - own)
                                            : own;
}

static void spread_row(void *argument, size_t row, size_t worker) {
    (void)worker;
    const spread_job *job = argument;
    size_t side = job->side, width = job->grid->width;
    txs_span ys = txs_task_span(row, side, job->source->height);
    for (size_t y = ys.begin; y < ys.end; y++) {
        float down = ((float)(y - ys.begin) + 0.5f) / (float)side - 0.5f;
        size_t other = down < 0.0f ? row - (row > 0) : row + (row + 1 < job->grid->height);
        for (size_t column = 0; column < width; column++) {
            size_t cell = row * width + column;
            float own = blend(job, cell, other * width + column, fabsf(down)), slopes[2];
            for (size_t k = 0; k < 2; k++) {
                size_t beside = k ? column + (column + 1 < width) : column - (column > 0);
                slopes[k] =
                    job->grid->weights[row * width + beside] > 0.0f
                        ? blend(job, row * width + beside, other * width + beside, fabsf(down)) -
                              own
                        : 0.0f;
            }
            txs_span xs = txs_task_span(column, side, job->source->width);
            for (size_t x = xs.begin, i = y * job->source->width + x; x < xs.end; x++, i++) {
                float across = ((float)(x - xs.begin) + 0.5f) / (float)side - 0.5f;
                float value = own + fabsf(across) * slopes[across > 0.0f];
                if (job->reject && value > 0.5f)
                    job->labels[i] = 0;
                if (job->confidence)
                    job->confidence[i] *= !job->labels[i]                  ? 0.0f
                                          : job->reject || !(value < 1.0f) ? 1.0f
                                                                           : value;
            }
        }
    }
}

/* Blurs the values `passes` times, and applies them to the pixels. */
static bool spread(txs_call *call, spread_job job, float *values, size_t passes) {
    float *other = TXS_NEW(call, float, txs_cell_count(job.grid) * TXS_VECTOR);
    for (size_t pass = 0; pass < passes; pass++) {
        txs_blur_cells(call, job.grid, values, TXS_VECTOR, 1, other);
        float *blurred = other;
        other = values;
        values = blurred;
    }
    job.values = values;
    return txs_parallel(call, "confidence", job.grid->height, spread_row, &job);
}

bool txs_label_pixels(txs_call *call, const txs_source *source, const txs_model *model,
                      const txs_features *features, const txs_label_map *classes,
                      const float *probabilities, uint16_t *labels, float *confidence) {
    txs_border_inputs inputs = {source,
                                &model->preprocessing,
                                &model->gaussians,
                                &model->borders,
                                classes,
                                model->smoothness,
                                NULL,
                                NULL};
    if (!txs_refine_borders(call, &inputs, labels, confidence) || !confidence)
        return txs_ok(call);
    size_t count = txs_cell_count(&features->cells), outputs = txs_outputs(&model->classifier);
    float *values = TXS_ZEROS(call, float, count *TXS_VECTOR);
    for (size_t cell = 0; values && cell < count; cell++)
        if (classes->labels[cell])
            values[cell * TXS_VECTOR] = probabilities[cell * outputs + classes->labels[cell] - 1];
    spread_job job = {
        source, &features->cells, txs_from_working(&model->preprocessing, TXS_CELL), NULL, false,
        labels, confidence};
    return spread(call, job, values, 1);
}

/* Whether a pixel feature is the log magnitude of a derivative, and so grows with the light. */
static bool is_log_magnitude(size_t k) {
    return k < TXS_PIXEL_LUMINANCE
               ? k >= TXS_INTENSITIES &&
                     (k - TXS_INTENSITIES) % TXS_DERIVATIVES != TXS_DERIVATIVES - 1
               : (k - TXS_PIXEL_LUMINANCE) % TXS_PIXEL_CHROMA != 0;
}

/* The mean size of the first differences at octaves 0 and 1, in noise floors. */
static float contrast_of(const float *features) {
    float sum = 0.0f;
    for (size_t k = 0; k < 4; k++)
        sum += features[TXS_INTENSITIES + k] + features[TXS_INTENSITIES + TXS_DERIVATIVES + k];
    return txs_magnitude_of_log(sum / 8.0f) + 0.01f; /* never 0, since it divides */
}

/* Changes a cell's pixel features to what they would be in the light of a class's `mean`. */
static void relight(const txs_preprocessing *preprocessing, const float *mean, size_t used,
                    float *features) {
    float gain = contrast_of(mean) / contrast_of(features);
    float light = txs_light(preprocessing, mean[0]) / txs_light(preprocessing, features[0]);
    for (size_t k = TXS_INTENSITIES; k < used; k++)
        if (is_log_magnitude(k)) {
            features[k] =
                txs_log_magnitude(txs_magnitude_of_log(features[k]) * gain * TXS_NOISE_FLOOR);
        } else if (k >= TXS_PIXEL_LUMINANCE) {
            float black = preprocessing->black[1 + (k - TXS_PIXEL_LUMINANCE) / TXS_PIXEL_CHROMA];
            features[k] = black + (features[k] - black) * light;
        }
    memcpy(features, mean, TXS_INTENSITIES * sizeof *mean);
}

/* Leaves the marginal covariance of the other features. */
static void drop_intensities(float *covariance, size_t size) {
    for (size_t i = 0; i < TXS_INTENSITIES; i++)
        for (size_t j = 0; j < size; j++)
            covariance[i * size + j] = covariance[j * size + i] = 0.0f;
}

typedef struct outlier_job {
    txs_dense dense;
    const txs_model *model;
    const txs_features *features;
    const txs_label_map *classes;
    float *whiteners, *outliers;
} outlier_job;

static void find_outliers(void *argument, size_t index, size_t worker) {
    (void)worker;
    const outlier_job *job = argument;
    const txs_gaussians *gaussians = &job->model->gaussians;
    const txs_cells *cells = &job->features->cells;
    size_t size = gaussians->columns,
           used = TXS_PIXEL_LUMINANCE + (job->features->channels - 1) * TXS_PIXEL_CHROMA;
    const txs_preprocessing *preprocessing = &job->model->preprocessing;
    float limit = OUTLIER_DISTANCE *
                  (float)(preprocessing->ignore_brightness ? used - TXS_INTENSITIES : used);
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(cells));
    for (size_t cell = span.begin; cell < span.end; cell++) {
        size_t k = job->classes->labels[cell];
        float offset[TXS_MAX_PIXEL_FEATURES], white[TXS_MAX_PIXEL_FEATURES];
        txs_take_pixel_features(cells->features + cell * cells->columns, job->features->channels,
                                offset);
        if (k && preprocessing->ignore_brightness)
            relight(preprocessing, gaussians->means + k * size, used, offset);
        job->dense->add_scaled(gaussians->means + k * size, -1.0f, size, offset);
        txs_multiply(job->dense, offset, job->whiteners + k * size * size, 1, size, size, white);
        job->outliers[cell * TXS_VECTOR] = k && job->dense->dot(white, white, size) > limit;
    }
}

bool txs_reject_unknown(txs_call *call, const txs_source *source, const txs_model *model,
                        const txs_features *features, const txs_label_map *classes,
                        uint16_t *labels, float *confidence) {
    const txs_gaussians *gaussians = &model->gaussians;
    size_t size = gaussians->columns;
    outlier_job job = {TXS_KERNELS(call, dense), model, features, classes, NULL, NULL};
    job.whiteners = TXS_ZEROS(call, float, (gaussians->count + 1) * size * size);
    job.outliers = TXS_ZEROS(call, float, txs_cell_count(&features->cells) * TXS_VECTOR);
    float *factor = TXS_NEW(call, float, size *size);
    for (size_t k = 1; txs_ok(call) && k <= gaussians->count; k++) {
        memcpy(factor, gaussians->covariances + k * size * size, size * size * sizeof *factor);
        if (model->preprocessing.ignore_brightness)
            drop_intensities(factor, size);
        txs_regularise(factor, size, 2.0f / gaussians->sample_counts[k], 1e-3f);
        txs_cholesky(job.dense, factor, size);
        txs_invert_factor(job.dense, factor, size, job.whiteners + k * size * size);
    }
    txs_parallel(call, "unknown", txs_cell_tasks(&features->cells), find_outliers, &job);
    spread_job rejecting = {
        source, &features->cells, txs_from_working(&model->preprocessing, TXS_CELL), NULL, true,
        labels, confidence};
    return spread(call, rejecting, job.outliers, 3);
}
