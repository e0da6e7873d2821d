/* Fits the classifier. It starts as a linear discriminant, which is all that the classes of a plain
 * segmentation need. Marked classes may have several looks, or differ in spread, so for those a
 * hidden layer is added and all is trained on the cross-entropy. Training runs on whitened inputs,
 * where it converges in a few hundred steps, and draws its batches by a fixed sequence.
 *
 * Cost: inputs² for each cell of the sample; inputs x (classes + hidden units) for each cell drawn.
 */
#include "model/sample.h"
#include "runtime/elementary.h"

enum { BATCH = 32, HIDDEN = 24, LEAST_STEPS = 200, QUICK_SAMPLES = 768 };

#define FIRST_SPREAD 0.1f /* of the hidden weights */
#define RATE 0.03f
#define DECAY 0.8f
#define STIFFNESS 0.05f
#define STIFFNESS_CELLS 10.0f
#define LEAST_VARIANCE 1e-3f
#define TRUST_BEFORE_TRAINING 0.2f
#define TRUST 0.3f /* in the discriminant, whose log odds are too bold */

typedef struct training {
    txs_dense dense;
    const txs_sample *sample;
    txs_classifier *classifier;
    size_t outputs, width, size; /* `size` counts the weights of both layers, which lie together */
    float *white, *ladder;       /* the sample's inputs, and the running sum of its weights */
    float *gradient, *momentum, *energy;
    float *inputs, *layer, *errors, *turned;
    uint32_t random;
} training;

static size_t draw_row(training *t) {
    size_t low = 0, high = t->sample->count - 1;
    float target = txs_random_unit(&t->random) * t->ladder[high];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (t->ladder[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* out[left's columns][columns] = leftᵀ * right, over a batch. */
static void multiply_turned(const training *t, const float *left, size_t left_columns,
                            size_t left_step, const float *right, size_t columns, float *out) {
    txs_product_plan plan = txs_plan(left, right, left_columns, BATCH, columns, out);
    plan.left_row_step = 1;
    plan.left_inner_step = left_step;
    plan.right_step = t->width;
    t->dense->multiply(&plan);
}

static void find_gradient(training *t) {
    const txs_classifier *classifier = t->classifier;
    size_t inputs = classifier->inputs, hidden = classifier->hidden, rows[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        memcpy(t->inputs + i * inputs, t->white + (rows[i] = draw_row(t)) * inputs,
               inputs * sizeof(float));
    txs_score_rows(t->dense, classifier, t->inputs, BATCH, t->layer);
    memcpy(t->errors, t->layer, BATCH * t->width * sizeof(float));
    for (size_t i = 0; i < BATCH; i++) {
        t->dense->softmax(t->errors + i * t->width, 1, t->outputs, classifier->classes);
        t->errors[i * t->width + t->sample->labels[rows[i]] - 1] -= 1.0f;
    }
    txs_transpose(classifier->second, hidden, t->outputs, t->turned);
    txs_product_plan plan =
        txs_plan(t->errors, t->turned, BATCH, t->outputs, hidden, t->errors + t->outputs);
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
    multiply_turned(t, t->inputs, inputs, inputs, t->errors, t->width, t->gradient);
    multiply_turned(t, t->layer + t->outputs, hidden, t->width, t->errors, t->outputs,
                    biases + t->width);
}

/* Trains a classifier of whitened inputs. */
static bool descend(txs_call *call, const txs_sample *sample, const float *whiten,
                    const float *centre, txs_classifier *classifier) {
    size_t inputs = classifier->inputs, outputs = txs_outputs(classifier),
           width = outputs + classifier->hidden;
    training t = {TXS_KERNELS(call, dense),
                  sample,
                  classifier,
                  outputs,
                  width,
                  (inputs + 1) * width + classifier->hidden * outputs,
                  .random = 1};
    t.white = TXS_NEW(call, float, sample->count *inputs);
    t.ladder = TXS_NEW(call, float, sample->count);
    t.gradient = TXS_NEW(call, float, t.size);
    t.momentum = TXS_ZEROS(call, float, t.size);
    t.energy = TXS_ZEROS(call, float, t.size);
    t.inputs = TXS_NEW(call, float, BATCH *inputs);
    t.layer = TXS_NEW(call, float, BATCH *width);
    t.errors = TXS_NEW(call, float, BATCH *width);
    t.turned = TXS_NEW(call, float, outputs * classifier->hidden);
    if (!txs_ok(call))
        return false;
    txs_product_plan plan =
        txs_plan(sample->inputs, whiten, sample->count, inputs, inputs, t.white);
    plan.bias = centre;
    t.dense->multiply(&plan);
    for (size_t i = 0; i < sample->count; i++)
        t.ladder[i] = (i ? t.ladder[i - 1] : 0.0f) + sample->weights[i];
    for (size_t i = 0; i < inputs; i++)
        for (size_t j = outputs; j < width; j++)
            classifier->first[i * width + j] = FIRST_SPREAD * (txs_random_unit(&t.random) - 0.5f);
    size_t steps = LEAST_STEPS + sample->count / 16;
    for (size_t step = 0; step < steps; step++) {
        if (step % 64 == 0 && !txs_report(call, "training", (double)step / (double)steps))
            break;
        find_gradient(&t);
        float pace = fminf((float)(step + 1) / 30.0f, (float)(steps - step) / (float)steps);
        t.dense->descend(t.gradient, t.size, RATE * pace, DECAY, t.momentum, t.energy,
                         classifier->first);
    }
    return txs_ok(call);
}

bool txs_train_classifier(txs_call *call, const txs_sample *sample, bool thorough,
                          txs_classifier *classifier) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t inputs = sample->input_columns, classes = sample->classes;
    thorough &= classes > 1;
    *classifier = (txs_classifier){inputs, classes, .hidden = thorough ? HIDDEN : 0};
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
    txs_rows rows = {sample->count, inputs, sample->inputs, sample->labels, sample->weights};
    txs_group_means(dense, &rows, classes + 1, totals, means);

    txs_stiffness stiffness = {STIFFNESS + STIFFNESS_CELLS / (float)sample->count, LEAST_VARIANCE};
    size_t skip = thorough ? 1 : txs_ceil_div(sample->count, QUICK_SAMPLES);
    const float *whiten = txs_find_whitening(call, &rows, skip, means, stiffness);
    if (!whiten)
        return false;

    /* Row 0 becomes what centres the whitened inputs between the classes. */
    txs_multiply(dense, means, whiten, classes + 1, inputs, inputs, white);
    for (size_t k = 1; k <= classes; k++)
        dense->add_scaled(white + k * inputs, -1.0f / (float)classes, inputs, white);
    float *biases = first + inputs * width, trust = thorough ? TRUST_BEFORE_TRAINING : TRUST;
    for (size_t k = 0; k < classes; k++) {
        float *mean = white + (k + 1) * inputs;
        dense->add_scaled(white, 1.0f, inputs, mean);
        for (size_t i = 0; i < inputs; i++)
            first[i * width + k] = trust * mean[i];
        biases[k] = -0.5f * trust * dense->dot(mean, mean, inputs);
    }
    if (thorough && !descend(call, sample, whiten, white, classifier))
        return false;

    for (size_t i = 0; i < inputs; i++)
        dense->add_scaled(first + i * width, white[i], width, biases);
    txs_multiply(dense, whiten, first, inputs, inputs, width, folded);
    memcpy(first, folded, inputs * width * sizeof *first);
    txs_release(call, mark);
    return true;
}
