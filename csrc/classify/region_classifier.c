/* Scores each cell, and smooths the scores by mean-field inference in a Potts model:
 *
 *     s   = x A + a + relu(x B + b) C                     scores, from the cell's inputs x
 *     u_k = max(s_k - max s, -MAX_UNARY) + priors         the unary term
 *     p   = softmax(u + POTTS_WEIGHT smoothness m)        m is the mean of p over 3 x 3 cells
 *
 * The last line starts from m = 0 and is repeated a fixed number of times. So nothing further than
 * 10 cells off affects a cell, and nothing depends on the image as a whole.
 *
 * Reference: Geiger and Girosi, Parallel and deterministic algorithms from MRFs, 1991.
 * Cost: inputs x (classes + hidden units) for each cell.
 */
#include "classify/region_classifier.h"

enum {
    STEPS = 4, /* of mean field; each reaches one cell further */
    BATCH = 32 /* cells scored at once */
};

/* These four are logits. */
#define MAX_UNARY 10.0f   /* against a class, so that neighbours can outvote one odd cell */
#define PRIOR_LOGIT 2.0f  /* for the likely class: enough to decide a doubtful cell */
#define SEED_LOGIT 1e3f   /* for the seeded class: more than any neighbours can outvote */
#define POTTS_WEIGHT 7.0f /* for a class that all the neighbours have, at a smoothness of 1 */
/* Mean field is too sure of itself to serve as confidence, so its last step is softened. */
#define LAST_INVERSE_TEMPERATURE 0.25f

void txs_cell_inputs(const txs_features *features, size_t cell, float *inputs) {
    for (const txs_grid *grid = features->grids; grid < features->grids + TXS_CELL_GRIDS; grid++) {
        size_t columns = (size_t)grid->strides[TXS_X];
        memcpy(inputs, (const float *)grid->values + cell * columns, columns * sizeof *inputs);
        inputs += columns;
    }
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
        unary[job->priors.seed_labels[cell] - 1] += SEED_LOGIT;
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

bool txs_classify_cells(txs_call *call, const txs_region_classifier *classifier,
                        const txs_features *features, float smoothness, txs_priors priors,
                        txs_cells *probabilities) {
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
    *probabilities = features->normalised;
    probabilities->columns = outputs;
    probabilities->features = job.probabilities;
    return txs_ok(call);
}

bool txs_arg_max(txs_call *call, const txs_cells *probabilities, size_t count,
                 txs_label_map *classes) {
    *classes = (txs_label_map){probabilities->height, probabilities->width, count,
                               .labels = TXS_NEW(call, uint32_t, txs_cell_count(probabilities))};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(probabilities); cell++) {
        const float *row = probabilities->features + cell * probabilities->columns;
        uint32_t best = 0;
        for (uint32_t k = 1; k < count; k++)
            best = row[k] > row[best] ? k : best;
        classes->labels[cell] = probabilities->weights[cell] > 0.0f ? best + 1 : 0;
    }
    return true;
}
