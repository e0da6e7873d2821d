/* Fits the classifier. It starts as a linear discriminant, which is all that the classes of a plain
 * segmentation need. Marked classes may have several looks, or differ in spread, so for those a
 * hidden layer is added and all is trained on the cross-entropy. Training runs on whitened inputs,
 * where it converges in a few hundred steps, and draws its batches by a fixed sequence.
 *
 * Cost: inputs² for each cell of the sample; inputs x (classes + hidden units) for each cell drawn.
 */
#include "classify/training_set.h"
#include "runtime/elementary.h"

enum { BATCH = 32, HIDDEN = 24, MIN_STEPS = 200, QUICK_SAMPLES = 768 };

#define FIRST_SPREAD 0.1f /* of the hidden weights */
#define RATE 0.03f
#define DECAY 0.8f
#define DIAGONAL_LOADING 0.05f
#define LOADING_CELLS 10.0f
#define MIN_VARIANCE 1e-3f
#define INITIAL_INVERSE_TEMPERATURE 0.2f
#define LDA_INVERSE_TEMPERATURE 0.3f /* in the discriminant, whose log odds are too bold */

typedef struct training {
    txs_dense dense;
    const txs_training_set *training_set;
    txs_region_classifier *classifier;
    size_t outputs, width, size; /* `size` counts the weights of both layers, which lie together */
    float *white, *cumulative_weights; /* the sample's inputs, and the running sum of its weights */
    float *gradient, *momentum, *second_moment;
    float *inputs, *layer, *errors, *transposed;
    uint32_t random;
} training;

static size_t draw_row(training *t) {
    size_t low = 0, high = t->training_set->count - 1;
    float target = txs_random_unit(&t->random) * t->cumulative_weights[high];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (t->cumulative_weights[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* out[left's columns][columns] = leftᵀ * right, over a batch. */
static void multiply_transposed(const training *t, const float *left, size_t left_columns,
                                size_t left_step, const float *right, size_t columns, float *out) {
    txs_product_plan plan = txs_plan(left, right, left_columns, BATCH, columns, out);
    plan.left_row_step = 1;
    plan.left_inner_step = left_step;
    plan.right_step = t->width;
    t->dense->multiply(&plan);
}

static void find_gradient(training *t) {
    const txs_region_classifier *classifier = t->classifier;
    size_t inputs = classifier->inputs, hidden = classifier->hidden, rows[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        memcpy(t->inputs + i * inputs, t->white + (rows[i] = draw_row(t)) * inputs,
               inputs * sizeof(float));
    txs_score_rows(t->dense, classifier, t->inputs, BATCH, t->layer);
    memcpy(t->errors, t->layer, BATCH * t->width * sizeof(float));
    for (size_t i = 0; i < BATCH; i++) {
        t->dense->softmax(t->errors + i * t->width, 1, t->outputs, classifier->classes);
        t->errors[i * t->width + t->training_set->labels[rows[i]] - 1] -= 1.0f;
    }
    txs_transpose(classifier->second, hidden, t->outputs, t->transposed);
    txs_product_plan plan =
        txs_plan(t->errors, t->transposed, BATCH, t->outputs, hidden, t->errors + t->outputs);
    plan.left_row_step = plan.out_step = t->width;
    t->dense->multiply(&plan);
    float *biases = t->gradient + inputs * t->width;
    memset(biases, 0, t->width * sizeof *biases);
    for (size_t i = 0; i < BATCH; i++) {
        float *errors = t->errors + i * t->width;
        for (size_t j = t->outputs; j < t->width; j++)
            errors[j] = t->layer[i * t->width + j] > 0.0f ? errors[j] : 0.0f;
        t->dense->add_scaled(errors, 1.0f, t->width, biases);
    }
    multiply_transposed(t, t->inputs, inputs, inputs, t->errors, t->width, t->gradient);
    multiply_transposed(t, t->layer + t->outputs, hidden, t->width, t->errors, t->outputs,
                        biases + t->width);
}

/* Trains a classifier of whitened inputs. */
static bool train_mlp(txs_call *call, const txs_training_set *training_set, const float *whiten,
                      const float *centre, txs_region_classifier *classifier) {
    size_t inputs = classifier->inputs, outputs = txs_outputs(classifier),
           width = outputs + classifier->hidden;
    training t = {TXS_KERNELS(call, dense),
                  training_set,
                  classifier,
                  outputs,
                  width,
                  (inputs + 1) * width + classifier->hidden * outputs,
                  .random = 1};
    t.white = TXS_NEW(call, float, training_set->count *inputs);
    t.cumulative_weights = TXS_NEW(call, float, training_set->count);
    t.gradient = TXS_NEW(call, float, t.size);
    t.momentum = TXS_ZEROS(call, float, t.size);
    t.second_moment = TXS_ZEROS(call, float, t.size);
    t.inputs = TXS_NEW(call, float, BATCH *inputs);
    t.layer = TXS_NEW(call, float, BATCH *width);
    t.errors = TXS_NEW(call, float, BATCH *width);
    t.transposed = TXS_NEW(call, float, outputs * classifier->hidden);
    if (!txs_ok(call))
        return false;
    txs_product_plan plan =
        txs_plan(training_set->inputs, whiten, training_set->count, inputs, inputs, t.white);
    plan.bias = centre;
    t.dense->multiply(&plan);
    for (size_t i = 0; i < training_set->count; i++)
        t.cumulative_weights[i] =
            (i ? t.cumulative_weights[i - 1] : 0.0f) + training_set->weights[i];
    for (size_t i = 0; i < inputs; i++)
        for (size_t j = outputs; j < width; j++)
            classifier->first[i * width + j] = FIRST_SPREAD * (txs_random_unit(&t.random) - 0.5f);
    size_t steps = MIN_STEPS + training_set->count / 16;
    for (size_t step = 0; step < steps; step++) {
        if (step % 64 == 0 && !txs_report(call, "training", (double)step / (double)steps))
            break;
        find_gradient(&t);
        float schedule = fminf((float)(step + 1) / 30.0f, (float)(steps - step) / (float)steps);
        t.dense->adamw_step(t.gradient, t.size, RATE * schedule, DECAY, t.momentum, t.second_moment,
                            classifier->first);
    }
    return txs_ok(call);
}

bool txs_train_region_classifier(txs_call *call, const txs_training_set *training_set, bool mlp,
                                 txs_region_classifier *classifier) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t inputs = training_set->input_columns, classes = training_set->classes;
    mlp &= classes > 1;
    *classifier = (txs_region_classifier){inputs, classes, .hidden = mlp ? HIDDEN : 0};
    size_t outputs = txs_outputs(classifier), width = outputs + classifier->hidden;
    float *first = classifier->first =
        TXS_ZEROS(call, float, (inputs + 1) * width + classifier->hidden * outputs);
    size_t mark = txs_mark(call);
    float *totals = TXS_NEW(call, float, classes + 1),
          *means = TXS_NEW(call, float, (classes + 1) * inputs);
    float *white = TXS_NEW(call, float, (classes + 1) * inputs),
          *folded = TXS_NEW(call, float, inputs *width);
    if (!txs_ok(call))
        return false;
    classifier->second = first + (inputs + 1) * width;
    txs_rows rows = {training_set->count, inputs, training_set->inputs, training_set->labels,
                     training_set->weights};
    txs_group_means(dense, &rows, classes + 1, totals, means);

    txs_loading loading = {DIAGONAL_LOADING + LOADING_CELLS / (float)training_set->count,
                           MIN_VARIANCE};
    size_t skip = mlp ? 1 : txs_ceil_div(training_set->count, QUICK_SAMPLES);
    const float *whiten = txs_find_whitening(call, &rows, skip, means, loading);
    if (!whiten)
        return false;

    /* Row 0 becomes what centres the whitened inputs between the classes. */
    txs_multiply(dense, means, whiten, classes + 1, inputs, inputs, white);
    for (size_t k = 1; k <= classes; k++)
        dense->add_scaled(white + k * inputs, -1.0f / (float)classes, inputs, white);
    float *biases = first + inputs * width,
          inverse_temperature = mlp ? INITIAL_INVERSE_TEMPERATURE : LDA_INVERSE_TEMPERATURE;
    for (size_t k = 0; k < classes; k++) {
        float *mean = white + (k + 1) * inputs;
        dense->add_scaled(white, 1.0f, inputs, mean);
        for (size_t i = 0; i < inputs; i++)
            first[i * width + k] = inverse_temperature * mean[i];
        biases[k] = -0.5f * inverse_temperature * dense->dot(mean, mean, inputs);
    }
    if (mlp && !train_mlp(call, training_set, whiten, white, classifier))
        return false;

    for (size_t i = 0; i < inputs; i++)
        dense->add_scaled(first + i * width, white[i], width, biases);
    txs_multiply(dense, whiten, first, inputs, inputs, width, folded);
    memcpy(first, folded, inputs * width * sizeof *first);
    txs_release(call, mark);
    return true;
}
