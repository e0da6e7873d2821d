/* Landmarks are an even sample of the marks. A class's score is a weighted sum of Gaussian kernels
 * about them, which a linear probe finds once the kernels are whitened (Nyström's method).
 *
 * Held-out marks then give it a weight (trust.c). Strokes miss much of a class's variety, so it is
 * trained once more, on unmarked pixels too, as it and the pixel classifier together label them.
 *
 * Reference: Williams and Seeger, Using the Nyström method to speed up kernel machines, 2001.
 * Cost: marks x landmarks x (features + landmarks), all of which are bounded.
 */
#include "extra/expert.h"

#include <math.h>

#include "extra/trust.h"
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

/* In labelling the unmarked pixels: the power of the probe's probabilities, and the logit that the
 * pixel classifier adds to its own label. */
#define PROBE_POWER 2.0f
#define GUESS_LOGIT 3.0f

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

/* Writes the logarithms of the shares that make the unmarked rows' scores likeliest, to a power. */
static bool estimate_priors(txs_call *call, const txs_probe *probe, float *work, float *priors) {
    size_t classes = probe->samples->marks.classes, count = probe->samples->n_unmarked;
    memcpy(work, probe->scores + probe->samples->marks.count * probe->stride,
           count * probe->stride * sizeof *work);
    TXS_KERNELS(call, dense)->softmax(work, count, probe->stride, classes);
    if (!txs_estimate_shares(call, work, count, classes, MIN_SHARE, priors))
        return false;
    for (size_t k = 0; k < classes; k++)
        priors[k] = SHARE_POWER * txs_fast_log(priors[k]);
    return true;
}

static bool self_train(txs_call *call, const txs_probe *probe, float agreement) {
    const txs_extra_samples *s = probe->samples;
    size_t classes = s->marks.classes, stride = probe->stride;
    float *soft = TXS_NEW(call, float, s->n_unmarked *stride), priors[TEXSEG_MAX_CLASSES + 1];
    if (!txs_train_probe(call, probe, TXS_NO_FOLD, NULL) ||
        !estimate_priors(call, probe, soft, priors))
        return false;
    const float *scores = probe->scores + s->marks.count * stride;
    for (size_t i = 0; i < s->n_unmarked; i++)
        for (size_t k = 0; k < classes; k++)
            soft[i * stride + k] = PROBE_POWER * (scores[i * stride + k] + priors[k]) +
                                   (s->guesses[i] == k ? agreement * GUESS_LOGIT : 0.0f);
    TXS_KERNELS(call, dense)->softmax(soft, s->n_unmarked, stride, classes);
    if (!txs_train_probe(call, probe, TXS_NO_FOLD, soft))
        return false;
    for (size_t k = 0; k < classes; k++)
        probe->weights[probe->columns * stride + k] += priors[k];
    return true;
}

static bool train(txs_call *call, fitting *f, const txs_validation *rival) {
    txs_expert *expert = f->expert;
    size_t n = f->landmarks.count, stride = txs_round_up(f->samples.marks.classes, TXS_VECTOR);
    float *own = TXS_NEW(call, float, n *n), *whiten = TXS_NEW(call, float, n *n);
    txs_probe probe = {&f->samples, f->rows, n, stride, .rows = TXS_NEW(call, float, f->rows *n)};
    probe.weights = TXS_NEW(call, float, (n + 1) * stride);
    probe.scores = TXS_NEW(call, float, f->rows *stride);
    if (!txs_ok(call))
        return false;
    expert->sharpness = SHARPNESS + SHARPNESS_OF_ONE / (float)expert->n_features;
    txs_apply_kernel(expert->sharpness, f->rows * n, f->kernels);
    for (size_t j = 0; j < n; j++)
        memcpy(own + j * n, f->kernels + f->chosen[j] * n, n * sizeof *own);
    txs_whitening(f->landmarks.dense, own, n, (txs_loading){0.0f, JITTER}, whiten);
    txs_trust trust;
    if (!txs_multiply_in_parallel(call, txs_plan(f->kernels, whiten, f->rows, n, n, probe.rows)) ||
        !txs_judge_probe(call, &probe, rival, &trust))
        return false;
    expert->weight = trust.weight;
    if (trust.weight == 0.0f || !self_train(call, &probe, trust.agreement))
        return txs_ok(call);
    txs_multiply(f->landmarks.dense, whiten, probe.weights, n, n, stride, expert->coefficients);
    memcpy(expert->coefficients + n * stride, probe.weights + n * stride, stride * sizeof *own);
    return true;
}

static void note_locality(const texseg_extra_features *extra, double step, txs_expert *expert) {
    bool whole = step == floor(step) && step <= TXS_MAX_EXPERT_REACH;
    expert->grid = extra->grid ? extra->grid : whole ? (size_t)step : 1;
    expert->halo = extra->halo;
    expert->reach = (size_t)ceil(fmin(REACH_IN_NODES * step, TXS_MAX_EXPERT_REACH));
}

bool txs_learn_expert(txs_call *call, const txs_extra_images *images, const uint16_t *const *seeds,
                      const txs_seed_ids *ids, const txs_pixel_fit *rival, bool for_others,
                      txs_expert *expert) {
    fitting f = {.expert = expert};
    const txs_extra_samples *s = &f.samples;
    if (!txs_sample_extra(call, images, seeds, ids, &rival->guesses,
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
        !set_limit(call, &f) || (classes > 1 && !train(call, &f, &rival->validation)))
        return false;
    txs_release(call, mark);
    txs_free(call, s->rows);
    return true;
}
