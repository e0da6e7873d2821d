/* A few strokes cover few places, and wide context could simply memorise them. So each standardised
 * input x gets Gaussian noise in training, of deviation
 *
 *     s = NOISE (1 + NOISE_PER_LEVEL level) / (relevance + MIN_RELEVANCE)
 *
 * and is shrunk to (x + s noise) / (1 + s²), the best linear estimate of x from its noisy copy. The
 * relevance is the root of the input's Fisher ratio over that of the best input, for the pair of
 * classes where this is largest. Training takes the classes in equal numbers.
 *
 * Strokes also overstate rare classes, and miss much of a common class's variety. So
 * the classes' shares are then estimated by EM, unmarked pixels are labelled under those
 * shares, and training goes on with them too.
 *
 * References: Bishop, Training with noise is equivalent to Tikhonov regularization, 1995; Saerens,
 * Latinne and Decaestecker, Adjusting the outputs of a classifier to new a priori probabilities,
 * 2002; Lee, Pseudo-label, 2013.
 * Cost: 2 x inputs x hidden products for each row of each batch, whatever the size of the image.
 */
#include "classify/pixel_classifier.h"

#include "runtime/elementary.h"

#define NOISE 0.3f           /* standard deviations */
#define NOISE_PER_LEVEL 0.6f /* the wider a feature, the fewer independent samples it has */
#define MIN_RELEVANCE 0.2f
#define STROKE_SITES 24.0f /* of a class with six short strokes. More sites need less noise. */
#define SITE_POWER 0.25f   /* the noise falls as this power of the sites */
#define RATE 0.03f
#define LABEL_SMOOTHING 0.04f /* bounds the logits, so that class shares can sway them */
#define UNMARKED_SHARE 0.45f  /* of a batch, in self-training */
#define MIN_SHARE 1e-3f       /* added to each class's share, so that EM loses no class */

enum {
    BATCH = TXS_MAX_BATCH,
    WARM_UP_STEPS = 8, /* the optimiser has no bias correction, so its first steps are long */
    EM_STEPS = 10,
    NOISE_TABLE = 2048 /* places at which a row's noise may begin */
};
/* Steps of training: on the marks, in each round of self-training, and for each fold. */
#define MARK_STEPS 100.0f
#define SELF_TRAINING_STEPS 60.0f
#define FOLD_STEPS 30.0f
#define SELF_TRAINING_ROUNDS 3
#define EFFORT_FOR_OTHERS 3.0f /* times as many steps, for a model that will label other images */

/* The power of the classes' shares, in the first round and later: by then the network holds most of
 * them itself. */
#define FIRST_SHARE_POWER 1.0f
#define LATER_SHARE_POWER 0.33f

/* For other images, so many times more noise on features that change with the exposure. */
#define CONTRAST_HANDICAP 1.5f
#define BRIGHTNESS_HANDICAP 3.0f

#define MIN_DEVIATION (4.0f * TXS_QUANTUM) /* of an input: any less is rounding */

/* Some columns of the samples, and all that training on them needs. */
typedef struct training {
    const txs_planes_kernels *kernels;
    const txs_pixel_samples *samples;
    size_t first, inputs; /* the columns */
    const float
        *handicaps;     /* [inputs]: the noise of an input whose relevance is 1 - MIN_RELEVANCE */
    const float *table; /* [NOISE_TABLE + inputs] of unit noise */
    txs_trainer trainer;
    float *gains, *noise; /* [inputs]: a batch holds gain * x + noise * table */
    float *means, *variances, *batch, *folded;
    uint32_t *rows;                        /* the marks in training, by class */
    size_t starts[TEXSEG_MAX_CLASSES + 1]; /* of each class's rows */
    uint8_t *pseudo_labels;                /* of the unmarked rows */
    uint32_t random;
} training;

static training new_training(txs_call *call, const txs_pixel_samples *samples, size_t first,
                             size_t inputs, const float *handicaps) {
    size_t classes = samples->marks->classes;
    training t = {TXS_KERNELS(call, planes), samples, first, inputs, handicaps, .random = 1};
    t.trainer = txs_new_trainer(call, inputs, TXS_PIXEL_HIDDEN, classes);
    float *table = TXS_NEW(call, float, NOISE_TABLE + inputs);
    t.gains = TXS_NEW(call, float, inputs);
    t.noise = TXS_NEW(call, float, inputs);
    t.means = TXS_NEW(call, float, classes *inputs);
    t.variances = TXS_NEW(call, float, classes *inputs);
    t.batch = TXS_NEW(call, float, BATCH *inputs);
    t.folded = TXS_NEW(call, float, t.trainer.size);
    t.rows = TXS_NEW(call, uint32_t, samples->marks->count);
    /* The sum of three uniform numbers is near enough to Gaussian. */
    for (size_t i = 0; txs_ok(call) && i < NOISE_TABLE + inputs; i++) {
        table[i] = -3.0f;
        for (size_t k = 0; k < 3; k++)
            table[i] += 2.0f * txs_random_unit(&t.random);
    }
    t.table = table;
    return t;
}

static const float *marked_row(const training *t, size_t row) {
    return t->samples->marked + row * t->samples->columns + t->first;
}

/* Lists the marks outside a fold, by class. No class is left without any. */
static void choose_rows(training *t, size_t held_out) {
    const txs_marks *marks = t->samples->marks;
    size_t next[TEXSEG_MAX_CLASSES + 1] = {0};
    for (size_t i = 0; i < marks->count; i++)
        next[marks->labels[i] + 1] += marks->folds[i] != held_out;
    for (size_t k = 0; k < marks->classes; k++)
        next[k + 1] += next[k];
    memcpy(t->starts, next, sizeof next);
    for (size_t i = 0; i < marks->count; i++)
        if (marks->folds[i] != held_out)
            t->rows[next[marks->labels[i]]++] = (uint32_t)i;
}

static void measure_classes(training *t) {
    for (size_t k = 0; k < t->samples->marks->classes; k++) {
        float *means = memset(t->means + k * t->inputs, 0, t->inputs * sizeof(float));
        float *variances = memset(t->variances + k * t->inputs, 0, t->inputs * sizeof(float));
        float weight = 1.0f / (float)(t->starts[k + 1] - t->starts[k]);
        for (size_t i = t->starts[k]; i < t->starts[k + 1]; i++)
            t->kernels->add_moments(marked_row(t, t->rows[i]), weight, t->inputs, means, variances);
        for (size_t j = 0; j < t->inputs; j++)
            variances[j] = fmaxf(variances[j] - means[j] * means[j], 0.0f) + 1e-3f;
    }
}

/* Sets the gains and the noise from the rows in training. */
static void plan_noise(training *t) {
    measure_classes(t);
    size_t n = t->inputs;
    float *relevance = memset(t->noise, 0, n * sizeof(float)), *ratios = t->gains;
    for (size_t a = 0; a < t->samples->marks->classes; a++)
        for (size_t b = 0; b < a; b++) {
            float best = 1e-9f;
            for (size_t j = 0; j < n; j++) {
                float gap =
                    t->handicaps[j] < INFINITY ? t->means[a * n + j] - t->means[b * n + j] : 0.0f;
                ratios[j] = gap * gap / (t->variances[a * n + j] + t->variances[b * n + j]);
                best = ratios[j] > best ? ratios[j] : best;
            }
            for (size_t j = 0; j < n; j++)
                relevance[j] = ratios[j] > best * relevance[j] ? ratios[j] / best : relevance[j];
        }
    for (size_t j = 0; j < n; j++) {
        float deviation = t->handicaps[j] / (sqrtf(relevance[j]) + MIN_RELEVANCE);
        t->gains[j] = 1.0f / (1.0f + deviation * deviation);
        t->noise[j] = deviation < INFINITY ? deviation * t->gains[j] : 0.0f;
    }
}

static size_t draw(training *t, size_t count) {
    return txs_min((size_t)(txs_random_unit(&t->random) * (float)count), count - 1);
}

/* The rate falls to 0 over the steps. The first `unmarked` rows of each batch are pseudo-labelled.
 */
static bool descend(txs_call *call, training *t, size_t steps, size_t unmarked) {
    const txs_pixel_samples *samples = t->samples;
    uint8_t labels[BATCH];
    for (size_t step = 0, turn = 0; step < steps; step++) {
        if (step % 64 == 63 && !txs_report(call, "training", (double)step / (double)steps))
            return false;
        for (size_t i = 0; i < BATCH; i++) {
            const float *row;
            if (i < unmarked) {
                size_t index = draw(t, samples->n_unmarked);
                labels[i] = t->pseudo_labels[index];
                row = samples->unmarked + index * samples->columns + t->first;
            } else {
                size_t k = labels[i] = (uint8_t)(turn++ % samples->marks->classes);
                row =
                    marked_row(t, t->rows[t->starts[k] + draw(t, t->starts[k + 1] - t->starts[k])]);
            }
            t->kernels->add_noise(row, t->gains, t->table + draw(t, NOISE_TABLE), t->noise,
                                  t->inputs, t->batch + i * t->inputs);
        }
        float schedule =
            fminf((float)(step + 1) / WARM_UP_STEPS, (float)(steps - step) / (float)steps);
        txs_train_step(&t->trainer, t->batch, labels, BATCH, RATE * schedule, LABEL_SMOOTHING);
    }
    return true;
}

static bool train_without(txs_call *call, training *t, size_t held_out, size_t steps) {
    choose_rows(t, held_out);
    plan_noise(t);
    txs_reset_trainer(&t->trainer, &t->random);
    return descend(call, t, steps, 0);
}

/* The network with the gains folded in, so that it takes the samples' rows as they are. */
static txs_mlp fold_gains(const training *t) {
    memcpy(t->folded, t->trainer.weights, t->trainer.size * sizeof(float));
    for (size_t j = 0; j < t->inputs; j++)
        for (size_t unit = 0; unit < TXS_PIXEL_HIDDEN; unit++)
            t->folded[j * TXS_PIXEL_HIDDEN + unit] *= t->gains[j];
    return txs_packed_mlp(t->inputs, TXS_PIXEL_HIDDEN, t->samples->marks->classes, t->folded);
}

/* Writes out[count][stride]. */
static void classify_rows(const training *t, const float *rows, size_t count, float *out) {
    txs_mlp mlp = fold_gains(t);
    size_t columns = t->samples->columns;
    for (size_t i = 0; i < count; i += BATCH)
        txs_run_mlp(t->trainer.dense, &mlp, rows + i * columns + t->first,
                    txs_min(BATCH, count - i), columns, t->trainer.hidden, out + i * mlp.stride);
    t->trainer.dense->softmax(out, count, mlp.stride, mlp.outputs);
}

static bool cross_validate(txs_call *call, training *t, size_t steps, txs_held_out *result) {
    const txs_marks *marks = t->samples->marks;
    size_t stride = t->trainer.mlp.stride, counts[TEXSEG_MAX_CLASSES] = {0};
    float *chances = TXS_NEW(call, float, marks->count *stride);
    *result = (txs_held_out){0};
    for (size_t i = 0; i < marks->count; i++)
        counts[marks->labels[i]]++;
    for (size_t fold = 0; fold < TXS_FOLDS && txs_ok(call) && train_without(call, t, fold, steps);
         fold++) {
        classify_rows(t, t->samples->marked, marks->count, chances);
        for (size_t i = 0; i < marks->count; i++)
            for (size_t k = 0, label = marks->labels[i];
                 marks->folds[i] == fold && k < marks->classes; k++) {
                (k == label ? result->recall : result->false_alarm)[k] +=
                    chances[i * stride + k] / (float)counts[label];
                result->tested[label] = true;
            }
    }
    txs_free(call, chances);
    return txs_ok(call);
}

/* The shares of the classes that make the chances[count][stride] likeliest. */
static void estimate_shares(txs_dense dense, const float *chances, size_t count, size_t classes,
                            size_t stride, float *shares) {
    float sums[TEXSEG_MAX_CLASSES + 1];
    for (size_t k = 0; k < stride; k++)
        shares[k] = k < classes;
    for (size_t step = 0; step < EM_STEPS; step++) {
        memset(sums, 0, stride * sizeof *sums);
        for (const float *row = chances; row < chances + count * stride; row += stride)
            dense->add_scaled(row, 1.0f / ((float)count * dense->dot(row, shares, stride)), stride,
                              sums);
        for (size_t k = 0; k < classes; k++)
            shares[k] = shares[k] * sums[k] + MIN_SHARE;
    }
}

static bool self_train(txs_call *call, training *t, size_t steps) {
    size_t count = t->samples->n_unmarked, classes = t->samples->marks->classes,
           stride = t->trainer.mlp.stride;
    float *chances = TXS_NEW(call, float, count *stride), shares[TEXSEG_MAX_CLASSES + 1];
    t->pseudo_labels = TXS_NEW(call, uint8_t, count);
    for (size_t round = 0; round < SELF_TRAINING_ROUNDS && txs_ok(call); round++) {
        classify_rows(t, t->samples->unmarked, count, chances);
        estimate_shares(t->trainer.dense, chances, count, classes, stride, shares);
        for (size_t k = 0; k < classes; k++)
            shares[k] = txs_fast_exp((round ? LATER_SHARE_POWER : FIRST_SHARE_POWER) *
                                     txs_fast_log(shares[k]));
        for (size_t i = 0; i < count; i++) {
            const float *row = chances + i * stride;
            size_t best = 0;
            for (size_t k = 1; k < classes; k++)
                best = row[k] * shares[k] > row[best] * shares[best] ? k : best;
            t->pseudo_labels[i] = (uint8_t)best;
        }
        descend(call, t, steps, (size_t)(UNMARKED_SHARE * BATCH));
    }
    return txs_ok(call);
}

/* Centres each column on the marks, and scales it by its spread at marked and unmarked pixels
 * alike. Afterwards x = (original - centres) * scales. */
static bool standardise(txs_call *call, txs_pixel_samples *samples, float *centres, float *scales) {
    const txs_planes_kernels *kernels = TXS_KERNELS(call, planes);
    size_t n = samples->columns, counts[2] = {samples->marks->count, samples->n_unmarked};
    float *sets[2] = {samples->marked, samples->unmarked}, *moments = TXS_ZEROS(call, float, 5 * n);
    if (!txs_ok(call))
        return false;
    for (size_t set = 0; set < 2; set++)
        for (size_t i = 0; i < counts[set]; i++)
            kernels->add_moments(sets[set] + i * n, 1.0f / (float)counts[set], n,
                                 moments + 2 * set * n, moments + (2 * set + 1) * n);
    for (size_t j = 0; j < n; j++) {
        float variance = 0.0f;
        for (const float *m = moments + j; m < moments + 4 * n; m += 2 * n)
            variance += 0.5f * fmaxf(m[n] - m[0] * m[0], 0.0f);
        centres[j] = moments[j];
        scales[j] = 1.0f / (sqrtf(variance) + MIN_DEVIATION);
    }
    for (size_t set = 0; set < 2; set++)
        for (float *row = sets[set]; row < sets[set] + counts[set] * n; row += n) {
            kernels->subtract(row, centres, scales, n, moments + 4 * n);
            memcpy(row, moments + 4 * n, n * sizeof *row);
        }
    return true;
}

static float mean_sites(const txs_marks *marks) {
    float logarithm = 0.0f;
    for (size_t k = 0; k < marks->classes; k++)
        logarithm += txs_fast_log((float)txs_max(marks->sites[k], 1)) / (float)marks->classes;
    return txs_fast_exp(logarithm);
}

bool txs_train_pixel_classifier(txs_call *call, const txs_preprocessing *preprocessing,
                                txs_pixel_samples *samples, bool marked_image, txs_pixel_fit *fit) {
    size_t inputs = txs_pixel_inputs(preprocessing), columns = samples->columns,
           classes = samples->marks->classes;
    float *weights = TXS_NEW(call, float, TXS_MLP_WEIGHTS(inputs, TXS_PIXEL_HIDDEN, classes));
    size_t mark = txs_mark(call);
    float *centres = TXS_NEW(call, float, columns), *scales = TXS_NEW(call, float, columns);
    float *handicaps = TXS_NEW(call, float, columns);
    txs_input *list = TXS_NEW(call, txs_input, inputs);
    if (!txs_ok(call) || !standardise(call, samples, centres, scales))
        return false;

    float plenty = fmaxf(mean_sites(samples->marks) / STROKE_SITES, 1.0f);
    float noise = NOISE * txs_fast_exp(-SITE_POWER * txs_fast_log(plenty));
    float by_cue[TXS_CUES] = {1.0f, marked_image ? 1.0f : CONTRAST_HANDICAP,
                              marked_image ? 1.0f : BRIGHTNESS_HANDICAP, 1.0f};
    if (preprocessing->ignore_brightness)
        by_cue[TXS_CUE_CONTRAST] = by_cue[TXS_CUE_BRIGHTNESS] = INFINITY;
    txs_list_pixel_inputs(preprocessing, list);
    for (size_t j = 0; j < columns; j++)
        handicaps[j] = j < inputs ? noise * (1.0f + NOISE_PER_LEVEL * (float)list[j].level) *
                                        by_cue[list[j].cue]
                                  : noise * (1.0f + NOISE_PER_LEVEL * 3.0f);

    /* Many classes and many marks both need more steps; a model for other images can afford them.
     */
    float effort = sqrtf(fmaxf((float)classes / 8.0f, 1.0f)) *
                   (marked_image ? 1.0f : EFFORT_FOR_OTHERS * sqrtf(plenty));
    training cells = new_training(call, samples, inputs, columns - inputs, handicaps + inputs);
    training t = new_training(call, samples, 0, inputs, handicaps);
    size_t test_steps = (size_t)(effort * FOLD_STEPS);
    if (!txs_ok(call) || !cross_validate(call, &cells, test_steps, &fit->cells) ||
        !cross_validate(call, &t, test_steps, &fit->pixels) ||
        !train_without(call, &t, SIZE_MAX, (size_t)(effort * MARK_STEPS)) ||
        !self_train(call, &t, (size_t)(effort * SELF_TRAINING_STEPS)))
        return false;

    fold_gains(&t);
    memcpy(weights, t.folded, t.trainer.size * sizeof *weights);
    for (size_t j = 0; j < inputs; j++) {
        float *row = weights + j * TXS_PIXEL_HIDDEN;
        for (size_t unit = 0; unit < TXS_PIXEL_HIDDEN; unit++)
            weights[inputs * TXS_PIXEL_HIDDEN + unit] -= centres[j] * (row[unit] *= scales[j]);
    }
    fit->classifier = txs_packed_mlp(inputs, TXS_PIXEL_HIDDEN, classes, weights);
    txs_release(call, mark);
    return true;
}
