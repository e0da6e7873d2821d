/* Landmarks are an even sample of the marks. A class's score is a weighted sum of Gaussian kernels
 * about them, which a linear probe finds once the kernels are whitened (Nyström's method).
 *
 * The expert's weight comes from held-out marks. With its skill from 0 at chance to 1,
 *
 *     weight = WEIGHT ramp(skill) exp(LEAD_POWER (skill - the model's own held-out IoU))
 *
 * The ramp is 0 at any skill that chance is likely to give, so useless features change nothing.
 *
 * Reference: Williams and Seeger, Using the Nyström method to speed up kernel machines, 2001.
 * Cost: marks x landmarks x (features + landmarks), all of which are bounded.
 */
#include "extra/expert.h"

#include <math.h>

#include "classify/pixel_classifier.h"
#include "extra/probe.h"
#include "runtime/select.h"

enum {
    MARKS_FOR_THIS_IMAGE = 512,
    MARKS_FOR_OTHER_IMAGES = 2048,
    /* Few features need few landmarks, and often come at every pixel. */
    MIN_LANDMARKS = 48,
    LANDMARKS_PER_FEATURE = 16,
    LANDMARKS_PER_CLASS = 8,
    ROWS_PER_TASK = 64,
    REACH_IN_NODES = 3
};

/* Two rows lie about 2 apart, squared. Among many features that leaves the kernel nearly linear. */
#define SHARPNESS 0.2f
#define SHARPNESS_OF_ONE 2.0f /* is added for one feature, and a share of it for more */
#define JITTER 0.01f          /* on the diagonal of the landmarks' own kernel */

#define SHARE_POWER 0.5f /* of the classes' shares, since marks overstate rare ones */
#define MIN_SHARE 0.01f

#define WEIGHT 3.5f
#define LEAD_POWER 2.0f
#define CHANCE_SKILL 0.15f
#define SURE_SKILL 0.4f
#define UNTESTED_RECALL 0.7f /* of a class with one mark */
/* Correlations of neighbouring nodes, between which features go from noise to a picture. */
#define NOISE_CORRELATION 0.1f
#define PICTURE_CORRELATION 0.3f

#define TAIL 0.995   /* of held-out distances, */
#define MARGIN 1.1f  /* and how far beyond that the limit lies */
#define MIN_GAP 0.1f /* above the typical distance, for features that hardly vary */

typedef struct fitting {
    txs_extra_samples samples;
    txs_expert *expert;
    txs_landmarks landmarks;
    size_t chosen[TXS_MAX_LANDMARKS]; /* the mark that each landmark is */
    size_t rows;                      /* marked and unmarked */
    float *kernels;                   /* [rows][landmarks]; squared distances at first */
} fitting;

static float ramp(float value, float from, float to) {
    return fminf(fmaxf((value - from) / (to - from), 0.0f), 1.0f);
}

/* Each class gets an equal part, or all its marks if they are fewer. */
static void choose_landmarks(fitting *f, size_t most) {
    const txs_marks *marks = &f->samples.marks;
    size_t counts[TEXSEG_MAX_CLASSES] = {0}, passed[TEXSEG_MAX_CLASSES] = {0}, count = 0;
    for (size_t i = 0; i < marks->count; i++)
        counts[marks->labels[i]]++;
    for (size_t i = 0; i < marks->count; i++) {
        size_t k = marks->labels[i], wanted = txs_min(most / marks->classes, counts[k]);
        if (passed[k]++ * wanted % counts[k] < wanted)
            f->chosen[count++] = i;
    }
    for (; count % TXS_VECTOR; count++)
        f->chosen[count] = f->chosen[count - 1];
    f->expert->n_landmarks = count;
}

static void measure_rows(void *argument, size_t index, size_t worker) {
    (void)worker;
    const fitting *f = argument;
    txs_span rows = txs_task_span(index, ROWS_PER_TASK, f->rows);
    txs_measure_landmarks(&f->landmarks, f->samples.rows + rows.begin * f->samples.columns,
                          rows.end - rows.begin, f->kernels + rows.begin * f->landmarks.count);
}

static bool set_limit(txs_call *call, const fitting *f) {
    const txs_marks *marks = &f->samples.marks;
    double *distances = TXS_NEW(call, double, marks->count);
    size_t count = 0;
    for (size_t i = 0; distances && i < marks->count; i++) {
        const float *row = f->kernels + i * f->landmarks.count;
        float least = INFINITY;
        for (size_t j = 0; j < f->landmarks.count; j++)
            if (row[j] < least && marks->folds[f->chosen[j]] != marks->folds[i])
                least = row[j];
        if (least < INFINITY)
            distances[count++] = sqrtf(least);
    }
    if (count) {
        f->expert->typical = (float)txs_median(distances, count);
        float tail = (float)txs_select(distances, count, (size_t)(TAIL * (double)count));
        f->expert->limit = fmaxf(MARGIN * tail, f->expert->typical + MIN_GAP);
    }
    return txs_ok(call);
}

/* From 0 for features that are noise from node to node, to 1. */
static float measure_coherence(const fitting *f) {
    const txs_extra_samples *s = &f->samples;
    const float *here = s->rows + s->marks.count * s->columns;
    const float *beside = here + s->n_unmarked * s->columns;
    double sum = 0.0;
    for (size_t i = 0; i < s->n_unmarked * s->columns; i++)
        sum += (here[i] - beside[i]) * (here[i] - beside[i]);
    return ramp(1.0f - (float)(0.5 * sum / (double)s->n_unmarked), NOISE_CORRELATION,
                PICTURE_CORRELATION);
}

static void score_rows(const fitting *f, const float *rows, size_t count, const float *weights,
                       float *scores) {
    size_t columns = f->landmarks.count,
           stride = txs_round_up(f->samples.marks.classes, TXS_VECTOR);
    txs_product_plan plan = txs_plan(rows, weights, count, columns, stride, scores);
    plan.bias = weights + columns * stride;
    f->landmarks.dense->multiply(&plan);
}

/* Marks that share nodes with the other fold pass even on noise. A class that has no others is
 * believed only as far as the features are coherent. */
static float cross_validate(txs_call *call, const fitting *f, const float *whitened, float *weights,
                            float *scores) {
    const txs_marks *marks = &f->samples.marks;
    size_t stride = txs_round_up(marks->classes, TXS_VECTOR);
    float right[TEXSEG_MAX_CLASSES][2] = {{0}}, tried[TEXSEG_MAX_CLASSES][2] = {{0}};
    for (size_t fold = 0; fold < TXS_FOLDS; fold++) {
        if (!txs_train_probe(call, marks, whitened, f->landmarks.count, fold, weights))
            return 0.0f;
        score_rows(f, whitened, marks->count, weights, scores);
        for (size_t i = 0; i < marks->count; i++) {
            size_t best = 0, label = marks->labels[i];
            for (size_t k = 1; k < marks->classes; k++)
                best = scores[i * stride + k] > scores[i * stride + best] ? k : best;
            tried[label][f->samples.apart[i]] += marks->folds[i] == fold;
            right[label][f->samples.apart[i]] += marks->folds[i] == fold && best == label;
        }
    }
    float chance = 1.0f / (float)marks->classes, coherence = measure_coherence(f), sum = 0.0f;
    for (size_t k = 0; k < marks->classes; k++)
        sum += tried[k][1] > 0.0f   ? right[k][1] / tried[k][1] - chance
               : tried[k][0] > 0.0f ? coherence * (right[k][0] / tried[k][0] - chance)
                                    : coherence * (UNTESTED_RECALL - chance);
    return sum * chance / (1.0f - chance);
}

static float weigh(float skill, const txs_validation *rival, size_t classes) {
    float sum = 0.0f, tested = 0.0f;
    for (size_t k = 0; k < classes; k++)
        if (rival->iou[k] >= 0.0f)
            sum += rival->iou[k], tested++;
    float lead = tested > 0.0f ? skill - sum / tested : 0.0f;
    return WEIGHT * ramp(skill, CHANCE_SKILL, SURE_SKILL) * txs_fast_exp(LEAD_POWER * lead);
}

/* Adds the logarithms of the shares that make the unmarked rows' scores likeliest. */
static bool add_shares(txs_call *call, const fitting *f, float *scores, float *biases) {
    txs_dense dense = f->landmarks.dense;
    size_t classes = f->samples.marks.classes, stride = txs_round_up(classes, TXS_VECTOR);
    float shares[TEXSEG_MAX_CLASSES + 1];
    dense->softmax(scores, f->samples.n_unmarked, stride, classes);
    if (!txs_estimate_shares(call, scores, f->samples.n_unmarked, classes, MIN_SHARE, shares))
        return false;
    for (size_t k = 0; k < classes; k++)
        biases[k] += SHARE_POWER * txs_fast_log(shares[k]);
    return true;
}

static bool train(txs_call *call, fitting *f, const txs_validation *rival) {
    txs_expert *expert = f->expert;
    const txs_marks *marks = &f->samples.marks;
    size_t n = f->landmarks.count, stride = txs_round_up(marks->classes, TXS_VECTOR);
    float *own = TXS_NEW(call, float, n *n), *whiten = TXS_NEW(call, float, n *n);
    float *whitened = TXS_NEW(call, float, f->rows *n),
          *scores = TXS_NEW(call, float, f->rows *stride);
    float *weights = TXS_NEW(call, float, (n + 1) * stride);
    if (!txs_ok(call))
        return false;
    expert->sharpness = SHARPNESS + SHARPNESS_OF_ONE / (float)expert->n_features;
    txs_apply_kernel(expert->sharpness, f->rows * n, f->kernels);
    for (size_t j = 0; j < n; j++)
        memcpy(own + j * n, f->kernels + f->chosen[j] * n, n * sizeof *own);
    txs_whitening(f->landmarks.dense, own, n, (txs_loading){0.0f, JITTER}, whiten);
    if (!txs_multiply_in_parallel(call, txs_plan(f->kernels, whiten, f->rows, n, n, whitened)))
        return false;
    expert->weight =
        weigh(cross_validate(call, f, whitened, weights, scores), rival, marks->classes);
    if (expert->weight == 0.0f || !txs_train_probe(call, marks, whitened, n, TXS_NO_FOLD, weights))
        return txs_ok(call);
    score_rows(f, whitened + marks->count * n, f->samples.n_unmarked, weights, scores);
    if (!add_shares(call, f, scores, weights + n * stride))
        return false;
    txs_multiply(f->landmarks.dense, whiten, weights, n, n, stride, expert->coefficients);
    memcpy(expert->coefficients + n * stride, weights + n * stride, stride * sizeof *weights);
    return true;
}

static void note_locality(const texseg_extra_features *extra, double step, txs_expert *expert) {
    bool whole = step == floor(step) && step <= TXS_MAX_ADVICE_REACH;
    expert->grid = extra->grid ? extra->grid : whole ? (size_t)step : 1;
    expert->halo = extra->halo;
    expert->reach = (size_t)ceil(fmin(REACH_IN_NODES * step, TXS_MAX_ADVICE_REACH));
}

bool txs_learn_expert(txs_call *call, const txs_extra_images *images, const uint16_t *const *seeds,
                      const txs_seed_ids *ids, const txs_validation *rival, bool for_others,
                      txs_expert *expert) {
    fitting f = {.expert = expert};
    const txs_extra_samples *s = &f.samples;
    if (!txs_sample_extra(call, images, seeds, ids,
                          for_others ? MARKS_FOR_OTHER_IMAGES : MARKS_FOR_THIS_IMAGE, &f.samples))
        return false;
    *expert = (txs_expert){s->n_features, images->extra->recipe, .centres = s->centres,
                           .gains = s->gains};
    note_locality(images->extra, s->step, expert);
    size_t classes = s->marks.classes;
    size_t most = txs_min(MIN_LANDMARKS + LANDMARKS_PER_FEATURE * s->n_features,
                          TXS_MAX_LANDMARKS / (for_others && classes == 1 ? 1 : 2));
    choose_landmarks(&f, txs_min(txs_max(most, LANDMARKS_PER_CLASS * classes), TXS_MAX_LANDMARKS));
    size_t n = expert->n_landmarks;
    expert->landmarks = TXS_NEW(call, float, n * s->columns);
    expert->coefficients = TXS_NEW(call, float, (n + 1) * txs_round_up(classes, TXS_VECTOR));
    size_t mark = txs_mark(call);
    f.rows = s->marks.count + (classes > 1 ? s->n_unmarked : 0);
    f.kernels = TXS_NEW(call, float, f.rows *n);
    if (!txs_ok(call))
        return false;
    for (size_t j = 0; j < n; j++)
        memcpy(expert->landmarks + j * s->columns, s->rows + f.chosen[j] * s->columns,
               s->columns * sizeof *s->rows);
    f.landmarks = txs_new_landmarks(call, expert->landmarks, n, s->columns);
    if (!txs_parallel(call, "extra features", txs_ceil_div(f.rows, ROWS_PER_TASK), measure_rows,
                      &f) ||
        !set_limit(call, &f) || (classes > 1 && !train(call, &f, rival)))
        return false;
    txs_release(call, mark);
    txs_free(call, s->rows);
    return true;
}
