/* Trains the region classifier. It starts as LDA: for whitened inputs z and class means m_k,
 *
 *     score_k = (m_k · z - |m_k|² / 2) x an inverse temperature
 *
 * That is all that discovered classes need. A seeded class may hold several textures, or differ
 * from another in variance alone, so for those a hidden layer is added, and this multilayer
 * perceptron (MLP) is trained on the cross-entropy by AdamW. On whitened inputs it converges in a
 * few hundred steps. Batches are drawn by a fixed sequence. Last, the whitening is folded into the
 * first layer.
 * Reference: Loshchilov and Hutter, Decoupled weight decay regularization, 2019.
 * Cost: inputs² for each row of the training set; inputs x (classes + hidden units) for each drawn.
 */
#include "classify/training_set.h"
#include "runtime/elementary.h"

enum {
    BATCH = 32,         /* rows in a step */
    HIDDEN = 24,        /* units */
    MIN_STEPS = 200,    /* and one more for each ROWS_PER_STEP rows */
    ROWS_PER_STEP = 16, /* so that a large set is drawn twice over */
    QUICK_SAMPLES = 768 /* rows from which plain LDA measures its covariance */
};

#define INITIAL_RANGE 0.1f  /* of the hidden weights: small, so that training starts at the LDA */
#define LEARNING_RATE 0.03f /* at its peak; it rises for WARM_UP_STEPS and falls linearly to 0 */
#define WARM_UP_STEPS 30.0f
#define WEIGHT_DECAY 0.8f /* times the rate; strong, since strokes show few cells */
/* Each variance is raised by the share DIAGONAL_LOADING + LOADING_CELLS / rows, so more for a small
 * set, and by MIN_VARIANCE, for constant inputs. */
#define DIAGONAL_LOADING 0.05f
#define LOADING_CELLS 10.0f
#define MIN_VARIANCE 1e-3f
/* LDA's logits are too sure, since features are not Gaussian. These scale them down. */
#define LDA_INVERSE_TEMPERATURE 0.3f
#define INITIAL_INVERSE_TEMPERATURE 0.2f /* where an MLP starts */

enum { STEPS_PER_REPORT = 64 };

typedef struct training {
    txs_dense dense;
    const txs_training_set *training_set;
    txs_region_classifier *classifier;
    size_t outputs, width, size; /* `size` counts the weights of both layers, which lie together */
    float *white;                /* the whitened inputs */
    float *cumulative_weights;   /* of the rows, to draw them by weight */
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

/* Backpropagation over one batch. The gradient is summed, not averaged. */
static void find_gradient(training *t) {
    const txs_region_classifier *classifier = t->classifier;
    size_t inputs = classifier->inputs, hidden = classifier->hidden, rows[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        memcpy(t->inputs + i * inputs, t->white + (rows[i] = draw_row(t)) * inputs,
               inputs * sizeof(float));
    txs_score_rows(t->dense, classifier, t->inputs, BATCH, t->layer);
    memcpy(t->errors, t->layer, BATCH * t->width * sizeof(float));
    t->dense->softmax(t->errors, BATCH, t->width, classifier->classes);
    for (size_t i = 0; i < BATCH; i++)
        t->errors[i * t->width + t->training_set->labels[rows[i]] - 1] -= 1.0f;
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
            classifier->first[i * width + j] = INITIAL_RANGE * (txs_random_unit(&t.random) - 0.5f);
    size_t steps = MIN_STEPS + training_set->count / ROWS_PER_STEP;
    for (size_t step = 0; step < steps; step++) {
        if (step % STEPS_PER_REPORT == 0 &&
            !txs_report(call, "training", (double)step / (double)steps))
            break;
        find_gradient(&t);
        float schedule =
            fminf((float)(step + 1) / WARM_UP_STEPS, (float)(steps - step) / (float)steps);
        t.dense->adamw_step(t.gradient, t.size, LEARNING_RATE * schedule, WEIGHT_DECAY, t.momentum,
                            t.second_moment, classifier->first);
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
