/* Three steps, each a training by noisy_training.c:
 *
 * 1. Invariance. If there are changed copies (augment.c), each kind of change is tried by itself.
 * It is kept unless the held-out marks, as they are, then get worse labels: which they do if that
 *    very cue parts the classes.
 * 2. The marks.
 * 3. Self-training. Strokes overstate rare classes, and miss much of a common class's variety. So
 * the classes' shares are estimated by EM, unmarked pixels are labelled under those shares, and
 *    training goes on with them too.
 *
 * References: Saerens, Latinne and Decaestecker, Adjusting the outputs of a classifier to new a
 * priori probabilities, 2002; Lee, Pseudo-label, 2013. Cost: a few hundred batches for a marked
 * image, and a few thousand for a model of others.
 */
#include "classify/pixel_classifier.h"

/* An input's handicap is NOISE (1 + NOISE_PER_LEVEL level), in standard deviations: the wider a
 * feature, the fewer independent samples of it the marks hold. */
#define NOISE 0.3f
#define NOISE_PER_LEVEL 0.45f
#define CELL_LEVEL 3.0f
#define STROKE_SITES 24.0f /* of a class with six short strokes */
#define SITE_POWER 0.25f   /* with more sites than that, the noise falls as this power of them */
/* Under changes of exposure, so many times more noise on the features that change with it. */
#define CONTRAST_HANDICAP 1.5f
#define BRIGHTNESS_HANDICAP 3.0f

/* Batches: on the marks, in each round of self-training, and for each fold. */
#define MARK_STEPS 70.0f
#define SELF_TRAINING_STEPS 48.0f
#define FOLD_STEPS 30.0f
#define SELF_TRAINING_ROUNDS 5
#define EFFORT_FOR_OTHERS 3.0f /* times as many, for a model that will label other images */
#define FEW_CLASSES 8.0f       /* that a batch shows well enough; more need more batches */

/* The power of the classes' shares, in the first round and later: by then the network holds most of
 * them itself. */
#define FIRST_SHARE_POWER 1.0f
#define LATER_SHARE_POWER 0.33f
#define MIN_SHARE 1e-3f /* added to each, so that EM loses no class */
#define EM_STEPS 10

/* In held-out probability. A change is refused if it costs more, on average or for any one class.
 */
#define MEAN_TOLERANCE 0.08f
#define CLASS_TOLERANCE 0.2f
/* Structure is fine if pixels beat cells by this margin, and their classes change this often.
 * Mosaics reach 0.08, and pores and membranes 0.1 to 0.3. */
#define FINE_MARGIN 0.02f
#define MIN_FINENESS 0.085f
#define SKILL_WEIGHT 5.0f /* in validation, a network weighs exp(this x its mean recall) */

#define MIN_DEVIATION (4.0f * TXS_QUANTUM) /* of an input: any less is rounding */

/* The two networks, and what they need from step to step. */
typedef struct fitting {
    const txs_preprocessing *preprocessing;
    const txs_input *list;
    txs_noisy_training pixels, cells;
    float noise, effort;
    float *held_out[2]; /* the probabilities at the marks, by pixels and by cells */
} fitting;

static void set_changes(fitting *f, unsigned changes) {
    float by_cue[TXS_CUES] = {1.0f, 1.0f, 1.0f, 1.0f};
    if (changes & TEXSEG_CHANGE_EXPOSURE)
        by_cue[TXS_CUE_CONTRAST] = CONTRAST_HANDICAP,
        by_cue[TXS_CUE_BRIGHTNESS] = BRIGHTNESS_HANDICAP;
    if (f->preprocessing->ignore_brightness)
        by_cue[TXS_CUE_CONTRAST] = by_cue[TXS_CUE_BRIGHTNESS] = INFINITY;
    if (changes & TEXSEG_CHANGE_ROTATION)
        by_cue[TXS_CUE_DIRECTION] = INFINITY;
    for (size_t j = 0; j < f->pixels.inputs; j++)
        f->pixels.handicaps[j] =
            f->noise * (1.0f + NOISE_PER_LEVEL * (float)f->list[j].level) * by_cue[f->list[j].cue];
    for (size_t j = 0; j < f->cells.inputs; j++)
        f->cells.handicaps[j] = f->noise * (1.0f + NOISE_PER_LEVEL * CELL_LEVEL);
    f->pixels.changes = f->cells.changes = changes;
}

/* Cross-validates both networks, trained under some changes. */
static bool test_changes(txs_call *call, fitting *f, unsigned changes, txs_pixel_fit *fit) {
    size_t steps = (size_t)(f->effort * FOLD_STEPS);
    set_changes(f, changes);
    return txs_cross_validate(call, &f->pixels, steps, f->held_out[0], &fit->pixels) &&
           txs_cross_validate(call, &f->cells, steps, f->held_out[1], &fit->cells);
}

static bool labels_as_well(const txs_pixel_fit *tried, const txs_pixel_fit *plain, size_t classes) {
    float total = 0.0f, worst = 0.0f;
    for (size_t k = 0; k < classes; k++) {
        float loss = 0.5f * ((plain->pixels.recall[k] + plain->cells.recall[k]) -
                             (tried->pixels.recall[k] + tried->cells.recall[k]));
        total += loss;
        worst = fmaxf(worst, loss);
    }
    return total <= MEAN_TOLERANCE * (float)classes && worst <= CLASS_TOLERANCE;
}

static bool choose_changes(txs_call *call, fitting *f, txs_pixel_fit *fit) {
    const txs_pixel_samples *samples = f->pixels.samples;
    if (!test_changes(call, f, 0, fit))
        return false;
    for (unsigned change = 1; samples->marked_copies.count && change <= TEXSEG_CHANGE_ROTATION;
         change *= 2) {
        txs_pixel_fit tried;
        if (!test_changes(call, f, change, &tried))
            return false;
        fit->withstands |= labels_as_well(&tried, fit, samples->marks->classes) ? change : 0;
    }
    return !samples->marked_copies.count || test_changes(call, f, fit->withstands, fit);
}

bool txs_estimate_shares(txs_call *call, const float *probabilities, size_t count, size_t classes,
                         float least, float *shares) {
    txs_dense dense = TXS_KERNELS(call, dense);
    size_t stride = txs_round_up(classes, TXS_VECTOR), columns = txs_round_up(count, TXS_VECTOR);
    float *planes = TXS_ZEROS(call, float, (classes + 1) * columns);
    if (!planes)
        return false;
    float *weights = planes + classes * columns;
    for (size_t k = 0; k < classes; k++)
        for (size_t i = 0; i < count; i++)
            planes[k * columns + i] = probabilities[i * stride + k];
    for (size_t k = 0; k < classes; k++)
        shares[k] = 1.0f;
    for (int step = 0; step < EM_STEPS; step++) {
        txs_multiply(dense, shares, planes, 1, classes, columns, weights);
        for (size_t i = 0; i < count; i++)
            weights[i] = 1.0f / ((float)count * weights[i]);
        for (size_t k = 0; k < classes; k++)
            shares[k] = shares[k] * dense->dot(planes + k * columns, weights, columns) + least;
    }
    txs_free(call, planes);
    return true;
}

static bool self_train(txs_call *call, txs_noisy_training *t, size_t steps) {
    size_t count = t->samples->unmarked.count, classes = t->samples->marks->classes,
           stride = t->trainer.mlp.stride;
    float *probabilities = TXS_NEW(call, float, count *stride), shares[TEXSEG_MAX_CLASSES + 1];
    uint8_t *labels = t->samples->guesses.labels;
    for (int round = 0; round < SELF_TRAINING_ROUNDS && txs_ok(call); round++) {
        txs_classify_rows(t, &t->samples->unmarked, TXS_NO_FOLD, probabilities);
        if (!txs_estimate_shares(call, probabilities, count, classes, MIN_SHARE, shares))
            return false;
        for (size_t k = 0; k < classes; k++)
            shares[k] = txs_fast_exp((round ? LATER_SHARE_POWER : FIRST_SHARE_POWER) *
                                     txs_fast_log(shares[k]));
        for (size_t i = 0; i < count; i++) {
            const float *row = probabilities + i * stride;
            for (size_t k = 0; k < classes; k++)
                labels[i] = row[k] * shares[k] > row[labels[i]] * shares[labels[i]] ? (uint8_t)k
                                                                                    : labels[i];
            labels[i] = t->samples->known[i] ? t->samples->known[i] - 1 : labels[i];
        }
        txs_train_with_unmarked(call, t, labels, steps);
    }
    return txs_ok(call);
}

/* The mean of |p - q|² / 2, for the probabilities p and q of two pixels a cell apart. It is the
 * share of such pairs that a sharp border parts. Mere doubt, which changes slowly, adds little. */
static float measure_fineness(txs_call *call, const txs_noisy_training *t) {
    const txs_pixel_rows *here = &t->samples->unmarked, *there = &t->samples->neighbours;
    size_t stride = t->trainer.mlp.stride;
    float *p = TXS_NEW(call, float, here->count *stride),
          *q = TXS_NEW(call, float, there->count *stride), sum = 0.0f;
    if (!txs_ok(call))
        return 0.0f;
    txs_classify_rows(t, here, TXS_NO_FOLD, p);
    txs_classify_rows(t, there, TXS_NO_FOLD, q);
    for (size_t i = 0; i < there->count; i++)
        for (size_t k = 0; k < t->trainer.mlp.outputs; k++) {
            float change = p[there->origins[i] * stride + k] - q[i * stride + k];
            sum += change * change;
        }
    return 0.5f * sum / (float)txs_max(there->count, 1);
}

/* Centres each column on the marks, and scales it by its spread at marked and unmarked pixels
 * alike. Afterwards x = (original - centres) * scales. */
static bool standardise(txs_call *call, txs_pixel_samples *samples, float *centres, float *scales) {
    const txs_planes_kernels *kernels = TXS_KERNELS(call, planes);
    const txs_pixel_rows sets[] = {samples->marked, samples->unmarked, samples->neighbours,
                                   samples->marked_copies, samples->unmarked_copies};
    size_t n = samples->columns;
    float *moments = TXS_ZEROS(call, float, 4 * n), *work = TXS_NEW(call, float, n);
    if (!txs_ok(call))
        return false;
    for (size_t set = 0; set < 2; set++)
        for (size_t i = 0; i < sets[set].count; i++)
            kernels->add_moments(sets[set].values + i * n, 1.0f / (float)sets[set].count, n,
                                 moments + 2 * set * n, moments + (2 * set + 1) * n);
    for (size_t j = 0; j < n; j++) {
        float variance = 0.0f;
        for (size_t at = j; at < 4 * n; at += 2 * n)
            variance += 0.5f * fmaxf(moments[at + n] - moments[at] * moments[at], 0.0f);
        centres[j] = moments[j];
        scales[j] = 1.0f / (sqrtf(variance) + MIN_DEVIATION);
    }
    for (size_t set = 0; set < sizeof sets / sizeof *sets; set++)
        for (size_t i = 0; i < sets[set].count; i++) {
            kernels->subtract(sets[set].values + i * n, centres, scales, n, work);
            memcpy(sets[set].values + i * n, work, n * sizeof *work);
        }
    return true;
}

/* How many times more sites a typical class has than a few strokes give, and at least 1. */
static float measure_plenty(const txs_marks *marks) {
    float logarithm = 0.0f;
    for (size_t k = 0; k < marks->classes; k++)
        logarithm +=
            txs_fast_log((float)txs_max(marks->sites[k], 1) / STROKE_SITES) / (float)marks->classes;
    return txs_fast_exp(fmaxf(logarithm, 0.0f));
}

/* Writes the weights of a network that takes the features as they are. */
static txs_mlp undo_standardising(txs_mlp trained, const float *centres, const float *scales,
                                  float *weights) {
    memcpy(weights, trained.first,
           TXS_MLP_WEIGHTS(trained.inputs, trained.hidden, trained.outputs) * sizeof *weights);
    float *biases = weights + trained.inputs * trained.hidden;
    for (size_t j = 0; j < trained.inputs; j++)
        for (size_t unit = 0; unit < trained.hidden; unit++)
            biases[unit] -= centres[j] * (weights[j * trained.hidden + unit] *= scales[j]);
    return txs_packed_mlp(trained.inputs, trained.hidden, trained.outputs, weights);
}

bool txs_train_pixel_classifier(txs_call *call, const txs_preprocessing *preprocessing,
                                size_t images, txs_pixel_samples *samples, bool for_others,
                                txs_pixel_fit *fit) {
    const txs_marks *marks = samples->marks;
    size_t inputs = txs_pixel_inputs(preprocessing), columns = samples->columns;
    float *weights =
        TXS_NEW(call, float, TXS_MLP_WEIGHTS(inputs, TXS_PIXEL_HIDDEN, marks->classes));
    size_t mark = txs_mark(call);
    float *centres = TXS_NEW(call, float, columns), *scales = TXS_NEW(call, float, columns);
    txs_input *list = TXS_NEW(call, txs_input, inputs);
    float plenty = measure_plenty(marks);
    fitting f = {preprocessing, list,
                 .noise = NOISE * txs_fast_exp(-SITE_POWER * txs_fast_log(plenty)),
                 .effort = sqrtf(fmaxf((float)marks->classes / FEW_CLASSES, 1.0f)) *
                           (for_others ? EFFORT_FOR_OTHERS * sqrtf(plenty) : 1.0f)};
    f.pixels = txs_new_noisy_training(call, samples, 0, inputs);
    f.cells = txs_new_noisy_training(call, samples, inputs, columns - inputs);
    for (size_t k = 0; k < 2; k++)
        f.held_out[k] =
            TXS_NEW(call, float, marks->count *txs_round_up(marks->classes, TXS_VECTOR));
    if (!txs_ok(call) || !standardise(call, samples, centres, scales))
        return false;
    txs_list_pixel_inputs(preprocessing, list);

    *fit = (txs_pixel_fit){0};
    if (!choose_changes(call, &f, fit) ||
        !txs_train_without(call, &f.pixels, TXS_NO_FOLD, (size_t)(f.effort * MARK_STEPS)) ||
        !self_train(call, &f.pixels, (size_t)(f.effort * SELF_TRAINING_STEPS)))
        return false;
    fit->classifier = undo_standardising(txs_trained_network(&f.pixels), centres, scales, weights);
    fit->guesses = samples->guesses;
    float lead = fit->pixels.mean_recall - fit->cells.mean_recall;
    fit->fine = lead > FINE_MARGIN && measure_fineness(call, &f.pixels) > MIN_FINENESS;
    txs_validate(marks, images, (const float *const[]){f.held_out[0], f.held_out[1]},
                 (float[]){txs_fast_exp(SKILL_WEIGHT * lead), 1.0f}, &fit->validation);
    txs_release(call, mark);
    return txs_ok(call);
}
