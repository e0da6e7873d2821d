/* A few strokes cover few places, and wide context could simply memorise them. So each standardised
 * input x gets Gaussian noise in training, of deviation
 *
 *     s = handicap / (relevance + MIN_RELEVANCE)
 *
 * and is shrunk to (x + s noise) / (1 + s²), the best linear estimate of x from its noisy copy. The
 * relevance is the root of the input's Fisher ratio over that of the best input, for the pair of
 * classes where this is largest. Batches take the classes in turn.
 *
 * Reference: Bishop, Training with noise is equivalent to Tikhonov regularization, 1995.
 * Cost: 2 x inputs x hidden products for each row of each batch, whatever the size of the image.
 */
#include "classify/noisy_training.h"

#define MIN_RELEVANCE 0.2f    /* so that no input is lost for being of no use alone */
#define RATE 0.03f            /* at first; it falls linearly to 0 */
#define LABEL_SMOOTHING 0.04f /* bounds the logits, so that the classes' shares can sway them */
#define UNMARKED_SHARE 0.45f  /* of a batch, when unmarked rows have labels */
#define COPIED_SHARE 0.6f     /* of the rows drawn, when there are copies */
#define MIN_VARIANCE 1e-3f    /* of an input within a class */

enum {
    BATCH = TXS_BATCH,
    AHEAD = 4,         /* rows, by which fetching leads their use */
    WARM_UP_STEPS = 8, /* the optimiser has no bias correction, so its first steps are long */
    NOISE_TABLE = 2048 /* places at which a row's noise may begin */
};

txs_noisy_training txs_new_noisy_training(txs_call *call, const txs_pixel_samples *samples,
                                          size_t first, size_t inputs) {
    size_t classes = samples->marks->classes;
    txs_noisy_training t = {.kernels = TXS_KERNELS(call, planes),
                            .samples = samples,
                            .first = first,
                            .inputs = inputs,
                            .random = 1};
    t.handicaps = TXS_NEW(call, float, inputs);
    t.trainer = txs_new_trainer(call, inputs, TXS_PIXEL_HIDDEN, classes);
    t.table = TXS_NEW(call, float, NOISE_TABLE + inputs);
    t.silence = TXS_ZEROS(call, float, inputs);
    t.gains = TXS_NEW(call, float, inputs);
    t.noise = TXS_NEW(call, float, inputs);
    t.means = TXS_NEW(call, float, classes *inputs);
    t.variances = TXS_NEW(call, float, classes *inputs);
    t.folded = TXS_NEW(call, float, t.trainer.size);
    t.rows = TXS_NEW(call, const float *, samples->marked.count + samples->marked_copies.count);
    t.unmarked_copies = TXS_NEW(call, uint32_t, samples->unmarked_copies.count);
    for (size_t i = 0; txs_ok(call) && i < NOISE_TABLE + inputs; i++)
        t.table[i] = txs_random_normal(&t.random);
    return t;
}

static const float *row_of(const txs_noisy_training *t, const txs_pixel_rows *rows, size_t row) {
    return rows->values + row * t->samples->columns + t->first;
}

/* A counting sort: the first pass sizes the groups, and the second fills them. */
static void choose_rows(txs_noisy_training *t, size_t held_out) {
    const txs_marks *marks = t->samples->marks;
    size_t next[2 * TEXSEG_MAX_CLASSES + 1] = {0};
    for (int filling = 0; filling < 2; filling++) {
        for (size_t copied = 0; copied < 2; copied++) {
            const txs_pixel_rows *rows = copied ? &t->samples->marked_copies : &t->samples->marked;
            for (size_t row = 0; row < rows->count; row++) {
                size_t mark = copied ? rows->origins[row] : row,
                       group = 2 * marks->labels[mark] + copied;
                if (marks->folds[mark] == held_out ||
                    (copied && !(rows->changes[row] & t->changes)))
                    continue;
                if (filling)
                    t->rows[next[group]++] = row_of(t, rows, row);
                else
                    next[group + 1]++;
            }
        }
        for (size_t group = 0; !filling && group < 2 * marks->classes; group++)
            t->starts[group + 1] = next[group + 1] += next[group];
    }
    t->n_unmarked_copies = 0;
    for (size_t row = 0; row < t->samples->unmarked_copies.count; row++)
        if (t->samples->unmarked_copies.changes[row] & t->changes)
            t->unmarked_copies[t->n_unmarked_copies++] = (uint32_t)row;
}

static size_t group_size(const txs_noisy_training *t, size_t group) {
    return t->starts[group + 1] - t->starts[group];
}

static void measure_classes(txs_noisy_training *t) {
    for (size_t k = 0; k < t->samples->marks->classes; k++) {
        float *means = memset(t->means + k * t->inputs, 0, t->inputs * sizeof(float));
        float *variances = memset(t->variances + k * t->inputs, 0, t->inputs * sizeof(float));
        float copied = group_size(t, 2 * k + 1) ? COPIED_SHARE : 0.0f;
        for (size_t group = 2 * k; group < 2 * k + 2; group++)
            for (size_t i = t->starts[group]; i < t->starts[group + 1]; i++)
                t->kernels->add_moments(
                    t->rows[i], (group % 2 ? copied : 1.0f - copied) / (float)group_size(t, group),
                    t->inputs, means, variances);
        for (size_t j = 0; j < t->inputs; j++)
            variances[j] = fmaxf(variances[j] - means[j] * means[j], 0.0f) + MIN_VARIANCE;
    }
}

/* Sets the gains and the noise from the rows in training. */
static void plan_noise(txs_noisy_training *t) {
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
        t->gains[j] = TXS_INPUT_GAIN / (1.0f + deviation * deviation);
        t->noise[j] = deviation < INFINITY ? deviation * t->gains[j] : 0.0f;
    }
}

static size_t draw(txs_noisy_training *t, size_t count) {
    return txs_min((size_t)(txs_random_unit(&t->random) * (float)count), count - 1);
}

static bool draws_a_copy(txs_noisy_training *t, size_t copies) {
    return copies && txs_random_unit(&t->random) < COPIED_SHARE;
}

static const float *draw_marked(txs_noisy_training *t, size_t k) {
    size_t group = 2 * k + draws_a_copy(t, group_size(t, 2 * k + 1));
    return t->rows[t->starts[group] + draw(t, group_size(t, group))];
}

/* A copy has the label of its original, which teaches the network to label both alike. */
static const float *draw_unmarked(txs_noisy_training *t, const uint8_t *labels, uint8_t *label) {
    bool copied = draws_a_copy(t, t->n_unmarked_copies);
    const txs_pixel_rows *rows = copied ? &t->samples->unmarked_copies : &t->samples->unmarked;
    size_t row = copied ? t->unmarked_copies[draw(t, t->n_unmarked_copies)] : draw(t, rows->count);
    *label = labels[copied ? rows->origins[row] : row];
    return row_of(t, rows, row);
}

static void put_in_batch(const txs_noisy_training *t, const float *row, const float *later,
                         const float *noise, size_t i) {
    t->trainer.kernels->add_noise(row, later, t->gains, noise, t->noise, t->inputs,
                                  t->trainer.batch + i * t->trainer.columns);
}

bool txs_train_with_unmarked(txs_call *call, txs_noisy_training *t, const uint8_t *unmarked_labels,
                             size_t steps) {
    size_t unmarked = unmarked_labels ? (size_t)(UNMARKED_SHARE * BATCH) : 0;
    uint8_t labels[BATCH];
    for (size_t step = 0, turn = 0; step < steps; step++) {
        if (step % 64 == 63 && !txs_report(call, "training", (double)step / (double)steps))
            return false;
        /* All the rows are drawn first, so that their cache misses overlap. */
        const float *rows[BATCH];
        for (size_t i = 0; i < BATCH; i++) {
            labels[i] = (uint8_t)(i < unmarked ? 0 : turn++ % t->samples->marks->classes);
            rows[i] = i < unmarked ? draw_unmarked(t, unmarked_labels, &labels[i])
                                   : draw_marked(t, labels[i]);
            TXS_PREFETCH(rows[i]);
        }
        for (size_t i = 0; i < BATCH; i++)
            put_in_batch(t, rows[i], rows[(i + AHEAD) % BATCH], t->table + draw(t, NOISE_TABLE), i);
        float schedule =
            fminf((float)(step + 1) / WARM_UP_STEPS, (float)(steps - step) / (float)steps);
        txs_train_step(&t->trainer, labels, RATE * schedule, LABEL_SMOOTHING);
    }
    return txs_ok(call);
}

bool txs_train_without(txs_call *call, txs_noisy_training *t, size_t fold, size_t steps) {
    choose_rows(t, fold);
    plan_noise(t);
    txs_reset_trainer(&t->trainer, &t->random);
    return txs_train_with_unmarked(call, t, NULL, steps);
}

txs_mlp txs_trained_network(const txs_noisy_training *t) {
    memcpy(t->folded, t->trainer.weights, t->trainer.size * sizeof(float));
    for (size_t j = 0; j < t->inputs; j++)
        for (size_t unit = 0; unit < TXS_PIXEL_HIDDEN; unit++)
            t->folded[j * TXS_PIXEL_HIDDEN + unit] *= t->gains[j] / TXS_INPUT_GAIN;
    return txs_packed_mlp(t->inputs, TXS_PIXEL_HIDDEN, t->samples->marks->classes, t->folded);
}

void txs_classify_rows(const txs_noisy_training *t, const txs_pixel_rows *rows, size_t fold,
                       float *probabilities) {
    size_t stride = t->trainer.mlp.stride, chosen[BATCH], count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        if (fold == TXS_NO_FOLD || t->samples->marks->folds[row] == fold) {
            put_in_batch(t, row_of(t, rows, row),
                         row_of(t, rows, txs_min(row + AHEAD, rows->count - 1)), t->silence, count);
            chosen[count++] = row;
        }
        if (count == BATCH || row + 1 == rows->count) {
            const float *found = txs_classify_batch(&t->trainer);
            for (size_t i = 0; i < count; i++)
                memcpy(probabilities + chosen[i] * stride, found + i * stride,
                       stride * sizeof *found);
            count = 0;
        }
    }
}
