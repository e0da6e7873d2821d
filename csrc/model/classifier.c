/* Scores each cell, and then runs a fixed number of mean-field steps of a Potts model. Nothing
 * further than 10 cells off affects a cell, and nothing depends on the image as a whole.
 *
 * Cost: inputs x (classes + hidden units) for each cell.
 */
#include "model/classifier.h"

enum { STEPS = 4, BATCH = 32 };

#define MOST_EVIDENCE 10.0f /* log odds, from one cell */
#define HINT 2.0f           /* log odds for the likely class */
#define NEIGHBOUR_PULL 7.0f
#define LAST_BOLDNESS 0.25f /* mean-field beliefs are too sure to serve as confidence */

bool txs_open_scene(txs_call *call, const txs_source *source, const txs_view *view,
                    txs_scene *scene) {
    *scene = (txs_scene){.channels = view->channels};
    return txs_describe_cells(call, source, view, &scene->cells) &&
           txs_see_cells(call, &scene->cells, view, &scene->seen);
}

typedef struct picking_job {
    const txs_cells *cells;
    size_t count, picks[TXS_SURROUNDING];
    float *out;
} picking_job;

static void pick_features(void *argument, size_t index, size_t worker) {
    (void)worker;
    const picking_job *job = argument;
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(job->cells));
    for (size_t cell = span.begin; cell < span.end; cell++)
        for (size_t k = 0; k < TXS_SURROUNDING; k++)
            job->out[cell * TXS_SURROUNDING + k] =
                k < job->count ? job->cells->features[cell * job->cells->columns + job->picks[k]]
                               : 0.0f;
}

bool txs_blur_scene(txs_call *call, txs_scene *scene) {
    enum { FINE = TXS_AT_DETAILS, MIDDLE = FINE + TXS_DETAILS, COARSE = MIDDLE + TXS_DETAILS };
    /* Tones and extremes; slopes of each octave; sizes of the Laplacian; then the first sides. */
    picking_job job = {
        &scene->seen,
        20,
        {0,          1,         4,          TXS_AT_EXTREMES, TXS_AT_EXTREMES + 1, FINE,
         FINE + 1,   FINE + 2,  FINE + 3,   MIDDLE,          MIDDLE + 1,          MIDDLE + 2,
         MIDDLE + 3, COARSE,    COARSE + 1, TXS_AT_COARSE,   TXS_AT_COARSE + 1,   FINE + 8,
         MIDDLE + 8, COARSE + 8},
        NULL};
    for (size_t channel = 1; channel < txs_min(scene->channels, 3); channel++) {
        job.picks[job.count++] = txs_side_at(channel) + TXS_SIDE_AT_VALUE;
        job.picks[job.count++] = txs_side_at(channel) + TXS_SIDE_AT_DETAILS + TXS_SIDE_DETAILS;
    }
    size_t size = txs_cell_count(&scene->seen) * TXS_SURROUNDING;
    float *near = scene->blurs[0] = TXS_NEW(call, float, size),
          *far = scene->blurs[1] = TXS_NEW(call, float, size);
    job.out = TXS_NEW(call, float, size);
    txs_parallel(call, "surroundings", txs_cell_tasks(&scene->seen), pick_features, &job);
    txs_blur_cells(call, &scene->seen, job.out, TXS_SURROUNDING, 1, near);
    txs_blur_cells(call, &scene->seen, near, TXS_SURROUNDING, 2, job.out);
    txs_blur_cells(call, &scene->seen, job.out, TXS_SURROUNDING, 3, far);
    txs_free(call, job.out);
    return txs_ok(call);
}

void txs_close_scene(txs_call *call, txs_scene *scene) {
    if (scene->seen.features != scene->cells.features)
        txs_free(call, scene->seen.features);
    txs_free(call, scene->cells.features);
    txs_free(call, scene->blurs[0]);
    txs_free(call, scene->blurs[1]);
}

void txs_cell_inputs(const txs_scene *scene, size_t cell, float *inputs) {
    size_t columns = scene->seen.columns;
    memcpy(inputs, scene->seen.features + cell * columns, columns * sizeof *inputs);
    for (size_t k = 0; k < 2; k++)
        memcpy(inputs + columns + k * TXS_SURROUNDING, scene->blurs[k] + cell * TXS_SURROUNDING,
               TXS_SURROUNDING * sizeof *inputs);
}

void txs_score_rows(txs_dense dense, const txs_classifier *classifier, const float *inputs,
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
    const txs_classifier *classifier;
    const txs_scene *scene;
    txs_hints hints;
    float smoothness, boldness;
    txs_scratch rows;
    float *evidence, *beliefs, *support;
} classify_job;

/* Log chances against the best class, capped so that one odd cell can be outvoted. */
static void weigh_evidence(const classify_job *job, size_t cell, const float *scores,
                           float *evidence) {
    size_t classes = job->classifier->classes;
    float top = scores[0];
    for (size_t k = 1; k < classes; k++)
        top = scores[k] > top ? scores[k] : top;
    for (size_t k = 0; k < txs_outputs(job->classifier); k++)
        evidence[k] =
            k < classes && scores[k] - top > -MOST_EVIDENCE ? scores[k] - top : -MOST_EVIDENCE;
    if (job->hints.likely && job->hints.likely[cell])
        evidence[job->hints.likely[cell] - 1] += HINT;
    if (job->hints.marks && job->hints.marks[cell])
        evidence[job->hints.marks[cell] - 1] += 1e3f;
}

static void score_cells(void *argument, size_t index, size_t worker) {
    const classify_job *job = argument;
    const txs_classifier *classifier = job->classifier;
    size_t outputs = txs_outputs(classifier);
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(&job->scene->seen));
    float *inputs = txs_scratch_of(job->rows, worker), *layer = inputs + BATCH * classifier->inputs;
    for (size_t first = span.begin; first < span.end; first += BATCH) {
        size_t count = txs_min(BATCH, span.end - first);
        for (size_t i = 0; i < count; i++)
            txs_cell_inputs(job->scene, first + i, inputs + i * classifier->inputs);
        txs_score_rows(job->dense, classifier, inputs, count, layer);
        for (size_t i = 0; i < count; i++)
            weigh_evidence(job, first + i, layer + i * (outputs + classifier->hidden),
                           job->evidence + (first + i) * outputs);
    }
}

static void update_beliefs(void *argument, size_t index, size_t worker) {
    (void)worker;
    const classify_job *job = argument;
    size_t outputs = txs_outputs(job->classifier);
    txs_span span = txs_task_span(index, TXS_CELLS_PER_TASK, txs_cell_count(&job->scene->seen));
    size_t first = span.begin * outputs, count = span.end - span.begin;
    float *beliefs = memset(job->beliefs + first, 0, count * outputs * sizeof(float));
    job->dense->add_scaled(job->evidence + first, job->boldness, count * outputs, beliefs);
    job->dense->add_scaled(job->support + first, job->boldness * NEIGHBOUR_PULL * job->smoothness,
                           count * outputs, beliefs);
    job->dense->softmax(beliefs, count, outputs, job->classifier->classes);
}

float *txs_classify_cells(txs_call *call, const txs_classifier *classifier, const txs_scene *scene,
                          float smoothness, txs_hints hints) {
    size_t outputs = txs_outputs(classifier),
           size = txs_product(txs_cell_count(&scene->seen), outputs);
    size_t tasks = txs_cell_tasks(&scene->seen);
    classify_job job = {TXS_KERNELS(call, dense),
                        classifier,
                        scene,
                        hints,
                        smoothness,
                        .beliefs = TXS_NEW(call, float, size)};
    size_t mark = txs_mark(call);
    job.rows = txs_new_scratch(call, BATCH * (classifier->inputs + outputs + classifier->hidden),
                               sizeof(float));
    job.evidence = TXS_NEW(call, float, size);
    job.support = TXS_ZEROS(call, float, size);
    txs_parallel(call, "classifying", tasks, score_cells, &job);
    for (size_t step = 0; step <= STEPS; step++) {
        if (step)
            txs_blur_cells(call, &scene->seen, job.beliefs, outputs, 1, job.support);
        job.boldness = step < STEPS ? 1.0f : LAST_BOLDNESS;
        txs_parallel(call, "smoothing", tasks, update_beliefs, &job);
    }
    txs_release(call, mark);
    return txs_ok(call) ? job.beliefs : NULL;
}

bool txs_choose_classes(txs_call *call, const txs_cells *cells, const float *beliefs, size_t count,
                        txs_partition *classes) {
    *classes = (txs_partition){cells->height, cells->width, count,
                               .labels = TXS_NEW(call, uint32_t, txs_cell_count(cells))};
    if (!txs_ok(call))
        return false;
    for (size_t cell = 0; cell < txs_cell_count(cells);
         cell++, beliefs += txs_round_up(count, TXS_VECTOR)) {
        uint32_t best = 0;
        for (uint32_t k = 1; k < count; k++)
            best = beliefs[k] > beliefs[best] ? k : best;
        classes->labels[cell] = cells->weights[cell] > 0.0f ? best + 1 : 0;
    }
    return true;
}
