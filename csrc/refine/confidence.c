/* Blurs a map of cells, and interpolates it linearly at the pixels. Then
 *
 *     confidence = P(the pixel is on the right side of its border) x the map of P(a cell's class)
 *     rejected   = the map of outliers > 1/2
 *
 * Saved models depend on the rounding here, and on a cell standing in for a neighbour that does not
 * count. That is why this is not the interpolation of features/grid.c.
 *
 * Cost: linear in the pixels.
 */
#include "refine/confidence.h"

/* Passes of the 3 x 3 box. Rejection takes more, since single cells are often outliers. */
enum { CONFIDENCE_BLURS = 1, REJECTION_BLURS = 3 };

typedef struct upsample_job {
    const txs_source *source;
    const txs_cells *grid;
    size_t side;
    const float *values; /* as in txs_new_map */
    bool reject; /* clears pixels where the value is over a half; else it scales the confidence */
    uint16_t *labels;
    float *confidence;
} upsample_job;

/* The value between a cell and the one `other`, or the cell's own if that one does not count. */
static float blend(const upsample_job *job, size_t cell, size_t other, float share) {
    float own = job->values[cell * TXS_VECTOR];
    return job->grid->weights[other] > 0.0f ? own + share * (job->values[other * TXS_VECTOR] - own)
                                            : own;
}

static void upsample_row(void *argument, size_t row, size_t worker) {
    (void)worker;
    const upsample_job *job = argument;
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

/* Blurs the map `passes` times, and applies it to the pixels. */
static bool apply_map(txs_call *call, const txs_features *features, txs_cells map, size_t passes,
                      upsample_job job) {
    float *spare = TXS_NEW(call, float, txs_cell_count(&map) * TXS_VECTOR), *values = map.features,
          *other = spare;
    for (size_t pass = 0; pass < passes; pass++) {
        txs_blur_cells(call, &map, values, TXS_VECTOR, 1, other);
        float *blurred = other;
        other = values;
        values = blurred;
    }
    job.source = features->source;
    job.grid = &map;
    job.side = txs_cell_side(features->preprocessing);
    job.values = values;
    txs_parallel(call, "confidence", map.height, upsample_row, &job);
    txs_free(call, spare);
    return txs_ok(call);
}

bool txs_scale_confidence(txs_call *call, const txs_features *features,
                          const txs_cells *probabilities, const txs_label_map *classes,
                          uint16_t *labels, float *confidence) {
    txs_cells map = txs_new_map(call, probabilities);
    for (size_t cell = 0; map.features && cell < txs_cell_count(&map); cell++)
        if (classes->labels[cell])
            map.features[cell * TXS_VECTOR] =
                probabilities->features[cell * probabilities->columns + classes->labels[cell] - 1];
    apply_map(call, features, map, CONFIDENCE_BLURS,
              (upsample_job){.labels = labels, .confidence = confidence});
    txs_free(call, map.features);
    return txs_ok(call);
}

bool txs_reject_outliers(txs_call *call, const txs_features *features, txs_cells outliers,
                         uint16_t *labels, float *confidence) {
    return apply_map(call, features, outliers, REJECTION_BLURS,
                     (upsample_job){.reject = true, .labels = labels, .confidence = confidence});
}
