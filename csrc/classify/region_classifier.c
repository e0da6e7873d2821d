/* Scores each cell, and then runs a fixed number of mean-field steps of a Potts model. Nothing
 * further than 10 cells off affects a cell, and nothing depends on the image as a whole.
 *
 * Cost: inputs x (classes + hidden units) for each cell.
 */
#include "classify/region_classifier.h"

enum { STEPS = 4, BATCH = 32 };

#define MAX_UNARY 10.0f  /* log odds, from one cell */
#define PRIOR_LOGIT 2.0f /* log odds for the likely class */
#define POTTS_WEIGHT 7.0f
#define LAST_INVERSE_TEMPERATURE 0.25f /* mean field is too sure to serve as confidence */

bool txs_extract_features(txs_call *call, const txs_source *source,
                          const txs_preprocessing *preprocessing, txs_features *features) {
    *features = (txs_features){.channels = preprocessing->channels};
    return txs_extract_cells(call, source, preprocessing, &features->cells) &&
           txs_normalise_illumination(call, &features->cells, preprocessing, &features->normalised);
}

typedef struct picking_job {
    const txs_cells *cells;
    size_t count, picks[TXS_CONTEXT_FEATURES];
    float *out;
} picking_job;

static void pick_features(void *argument, size_t index, size_t worker) {
    (void)worker;
    const picking_job *job = argument;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(job->cells));
    for (size_t cell = span.begin; cell < span.end; cell++)
        for (size_t k = 0; k < TXS_CONTEXT_FEATURES; k++)
            job->out[cell * TXS_CONTEXT_FEATURES + k] =
                k < job->count ? job->cells->features[cell * job->cells->columns + job->picks[k]]
                               : 0.0f;
}

bool txs_add_context(txs_call *call, txs_features *features) {
    enum {
        FINE = TXS_AT_DERIVATIVES,
        MIDDLE = FINE + TXS_DERIVATIVES,
        COARSE = MIDDLE + TXS_DERIVATIVES
    };
    /* Tones and extremes; slopes of each octave; sizes of the Laplacian; then the first sides. */
    picking_job job = {
        &features->normalised,
        20,
        {0,          1,         4,          TXS_AT_EXTREMES, TXS_AT_EXTREMES + 1, FINE,
         FINE + 1,   FINE + 2,  FINE + 3,   MIDDLE,          MIDDLE + 1,          MIDDLE + 2,
         MIDDLE + 3, COARSE,    COARSE + 1, TXS_AT_COARSE,   TXS_AT_COARSE + 1,   FINE + 8,
         MIDDLE + 8, COARSE + 8},
        NULL};
    for (size_t channel = 1; channel < txs_min(features->channels, 3); channel++) {
        job.picks[job.count++] = txs_chroma_at(channel) + TXS_CHROMA_AT_VALUE;
        job.picks[job.count++] =
            txs_chroma_at(channel) + TXS_CHROMA_AT_DERIVATIVES + TXS_CHROMA_DERIVATIVES;
    }
    size_t size = txs_cell_count(&features->normalised) * TXS_CONTEXT_FEATURES;
    float *near = features->context[0] = TXS_NEW(call, float, size),
          *far = features->context[1] = TXS_NEW(call, float, size);
    job.out = TXS_NEW(call, float, size);
    txs_parallel(call, "surroundings", txs_cell_tasks(&features->normalised), pick_features, &job);
    txs_blur_cells(call, &features->normalised, job.out, TXS_CONTEXT_FEATURES, 1, near);
    txs_blur_cells(call, &features->normalised, near, TXS_CONTEXT_FEATURES, 2, job.out);
    txs_blur_cells(call, &features->normalised, job.out, TXS_CONTEXT_FEATURES, 3, far);
    txs_free(call, job.out);
    return txs_ok(call);
}

void txs_free_features(txs_call *call, txs_features *features) {
    if (features->normalised.features != features->cells.features)
        txs_free(call, features->normalised.features);
    txs_free(call, features->cells.features);
    txs_free(call, features->context[0]);
    txs_free(call, features->context[1]);
}

void txs_cell_inputs(const txs_features *features, size_t cell, float *inputs) {
    size_t columns = features->normalised.columns;
    memcpy(inputs, features->normalised.features + cell * columns, columns * sizeof *inputs);
    for (size_t k = 0; k < 2; k++)
        memcpy(inputs + columns + k * TXS_CONTEXT_FEATURES,
               features->context[k] + cell * TXS_CONTEXT_FEATURES,
               TXS_CONTEXT_FEATURES * sizeof *inputs);
}

void txs_score_rows(txs_dense dense, const txs_region_classifier *classifier, const float *inputs,
                    size_t count, float *layer) {
    size_t outputs = txs_outputs(classifier), width = outputs + classifier->hidden;
    txs_product_plan plan =
        txs_plan(inputs, classifier->first, count, classifier->inputs, width, layer);
    plan.bias = classifier->first + classifier->inputs * width;
    dense->multiply(&plan);
    if (!classifier->hidden)
        return;
    for (float *row = layer; row < layer + count * width; row += width)
        for (size_t j = outputs; j < width; j++)
            row[j] = row[j] > 0.0f ? row[j] : 0.0f;
    plan = txs_plan(layer + outputs, classifier->second, count, classifier->hidden, outputs, layer);
    plan.left_row_step = plan.out_step = width;
    plan.add = true;
    dense->multiply(&plan);
}

typedef struct classify_job {
    txs_dense dense;
    const txs_region_classifier *classifier;
    const txs_features *features;
    txs_priors priors;
    float smoothness, inverse_temperature;
    txs_scratch rows;
    float *unary, *probabilities, *neighbours;
} classify_job;

/* Log chances against the best class, capped so that one odd cell can be outvoted. */
static void find_unary(const classify_job *job, size_t cell, const float *scores, float *unary) {
    size_t classes = job->classifier->classes;
    float top = scores[0];
    for (size_t k = 1; k < classes; k++)
        top = scores[k] > top ? scores[k] : top;
    for (size_t k = 0; k < txs_outputs(job->classifier); k++)
        unary[k] = k < classes && scores[k] - top > -MAX_UNARY ? scores[k] - top : -MAX_UNARY;
    if (job->priors.likely && job->priors.likely[cell])
        unary[job->priors.likely[cell] - 1] += PRIOR_LOGIT;
    if (job->priors.seed_labels && job->priors.seed_labels[cell])
        unary[job->priors.seed_labels[cell] - 1] += 1e3f;
}

static void score_cells(void *argument, size_t index, size_t worker) {
    const classify_job *job = argument;
    const txs_region_classifier *classifier = job->classifier;
    size_t outputs = txs_outputs(classifier);
    txs_span span =
        txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(&job->features->normalised));
    float *inputs = txs_scratch_of(job->rows, worker), *layer = inputs + BATCH * classifier->inputs;
    for (size_t first = span.begin; first < span.end; first += BATCH) {
        size_t count = txs_min(BATCH, span.end - first);
        for (size_t i = 0; i < count; i++)
            txs_cell_inputs(job->features, first + i, inputs + i * classifier->inputs);
        txs_score_rows(job->dense, classifier, inputs, count, layer);
        for (size_t i = 0; i < count; i++)
            find_unary(job, first + i, layer + i * (outputs + classifier->hidden),
                       job->unary + (first + i) * outputs);
    }
}

static void update_probabilities(void *argument, size_t index, size_t worker) {
    (void)worker;
    const classify_job *job = argument;
    size_t outputs = txs_outputs(job->classifier);
    txs_span span =
        txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(&job->features->normalised));
    size_t first = span.begin * outputs, count = span.end - span.begin;
    float *probabilities = memset(job->probabilities + first, 0, count * outputs * sizeof(float));
    job->dense->add_scaled(job->unary + first, job->inverse_temperature, count * outputs,
                           probabilities);
    job->dense->add_scaled(job->neighbours + first,
                           job->inverse_temperature * POTTS_WEIGHT * job->smoothness,
                           count * outputs, probabilities);
    job->dense->softmax(probabilities, count, outputs, job->classifier->classes);
}

float *txs_classify_cells(txs_call *call, const txs_region_classifier *classifier,
                          const txs_features *features, float smoothness, txs_priors priors) {
    size_t outputs = txs_outputs(classifier),
           size = txs_product(txs_cell_count(&features->normalised), outputs);
    size_t tasks = txs_cell_tasks(&features->normalised);
    classify_job job = {TXS_KERNELS(call, dense),
                        classifier,
                        features,
                        priors,
                        smoothness,
                        .probabilities = TXS_NEW(call, float, size)};
    size_t mark = txs_mark(call);
    job.rows = txs_new_scratch(call, BATCH * (classifier->inputs + outputs + classifier->hidden),
                               sizeof(float));
    job.unary = TXS_NEW(call, float, size);
    job.neighbours = TXS_ZEROS(call, float, size);
    txs_parallel(call, "classifying", tasks, score_cells, &job);
    for (size_t step = 0; step <= STEPS; step++) {
        if (step)
            txs_blur_cells(call, &features->normalised, job.probabilities, outputs, 1,
                           job.neighbours);
        job.inverse_temperature = step < STEPS ? 1.0f : LAST_INVERSE_TEMPERATURE;
        txs_parallel(call, "smoothing", tasks, update_probabilities, &job);
    }
    txs_release(call, mark);
    return txs_ok(call) ? job.probabilities : NULL;
}

bool txs_arg_max(txs_call *call, const txs_cells *cells, const float *probabilities, size_t count,
                 txs_label_map *classes) {
    *classes = (txs_label_map){cells->height, cells->width, count,
                               .labels = TXS_NEW(call, uint32_t, txs_cell_count(cells))};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(cells);
         cell++, probabilities += txs_round_up(count, TXS_VECTOR)) {
        uint32_t best = 0;
        for (uint32_t k = 1; k < count; k++)
            best = probabilities[k] > probabilities[best] ? k : best;
        classes->labels[cell] = cells->weights[cell] > 0.0f ? best + 1 : 0;
    }
    return true;
}
