/* The probe's skill on held-out marks runs from 0 at chance to 1, and its lead is that less the
 * model's own held-out IoU. Then
 *
 *     weight = WEIGHT ramp(skill) corroboration exp(LEAD_POWER lead)
 *
 * A few strokes are so few that useless features pass by chance, so it needs corroboration. It
 * is that the probe agrees with the pixel classifier at hundreds of unmarked pixels, far from the
 * marks that it learned from; or else that it is skilled where the model's own classifiers are not.
 *
 * Cost: a training for each fold.
 */
#include "extra/trust.h"

#include <math.h>

#include "runtime/elementary.h"

#define WEIGHT 3.5f
#define LEAD_POWER 1.5f
#define UNTESTED_RECALL 0.9f /* of a class with one mark */

/* Where each measure begins to count, and where it counts in full. */
static const float some_skill[2] = {0.0f, 0.3f}, high_skill[2] = {0.5f, 0.75f};
static const float clear_lead[2] = {0.1f, 0.3f}, clear_agreement[2] = {0.17f, 0.34f};
static const float coherent[2] = {0.1f, 0.3f}; /* the correlation of neighbouring nodes */

static float ramp(float value, const float ends[2]) {
    return fminf(fmaxf((value - ends[0]) / (ends[1] - ends[0]), 0.0f), 1.0f);
}

typedef struct tally {
    /* By class, of its marks that lie beside the other fold and of those that lie apart. */
    float right[TEXSEG_MAX_CLASSES][2], tried[TEXSEG_MAX_CLASSES][2];
    /* About their means: the probe's probabilities, the pixel classifier's labels, and both. */
    double probe_squares, guess_squares, products;
} tally;

static void tally_marks(const txs_probe *probe, size_t fold, tally *t) {
    const txs_marks *marks = &probe->samples->marks;
    for (size_t i = 0; i < marks->count; i++) {
        const float *scores = probe->scores + i * probe->stride;
        size_t best = 0, label = marks->labels[i];
        for (size_t k = 1; k < marks->classes; k++)
            best = scores[k] > scores[best] ? k : best;
        t->tried[label][probe->samples->apart[i]] += marks->folds[i] == fold;
        t->right[label][probe->samples->apart[i]] += marks->folds[i] == fold && best == label;
    }
}

static void tally_unmarked(txs_dense dense, const txs_probe *probe, size_t fold, tally *t) {
    const txs_extra_samples *s = probe->samples;
    float *chances = probe->scores + s->marks.count * probe->stride;
    dense->softmax(chances, s->n_unmarked, probe->stride, s->marks.classes);
    for (size_t k = 0; k < s->marks.classes; k++) {
        double count = 0.0, sum = 0.0, squares = 0.0, guessed = 0.0, both = 0.0;
        for (size_t i = 0; i < s->n_unmarked; i++)
            if (s->nearest_folds[i] == fold) {
                double p = chances[i * probe->stride + k];
                count++, sum += p, squares += p * p;
                guessed += s->guesses[i] == k, both += s->guesses[i] == k ? p : 0.0;
            }
        count = fmax(count, 1.0);
        t->probe_squares += squares - sum * sum / count;
        t->guess_squares += guessed - guessed * guessed / count;
        t->products += both - sum * guessed / count;
    }
}

/* From 0 for features that are noise from node to node, to 1. */
static float measure_coherence(const txs_extra_samples *s) {
    const float *here = s->rows + s->marks.count * s->columns;
    const float *beside = here + s->n_unmarked * s->columns;
    double sum = 0.0;
    for (size_t i = 0; i < s->n_unmarked * s->columns; i++)
        sum += (here[i] - beside[i]) * (here[i] - beside[i]);
    return ramp(1.0f - (float)(0.5 * sum / (double)s->n_unmarked), coherent);
}

bool txs_judge_probe(txs_call *call, const txs_probe *probe, const txs_validation *rival,
                     txs_trust *trust) {
    tally t = {0};
    for (size_t fold = 0; fold < TXS_FOLDS; fold++) {
        if (!txs_train_probe(call, probe, fold, NULL))
            return false;
        tally_marks(probe, fold, &t);
        tally_unmarked(TXS_KERNELS(call, dense), probe, fold, &t);
    }
    size_t classes = probe->samples->marks.classes;
    float chance = 1.0f / (float)classes, coherence = measure_coherence(probe->samples);
    float skill = 0.0f, own = 0.0f;
    for (size_t k = 0; k < classes; k++) {
        /* Marks that share nodes with the other fold pass even on noise. A class that has no others
         * is believed only as far as the features are coherent. */
        float excess = t.tried[k][1] > 0.0f   ? t.right[k][1] / t.tried[k][1] - chance
                       : t.tried[k][0] > 0.0f ? coherence * (t.right[k][0] / t.tried[k][0] - chance)
                                              : coherence * (UNTESTED_RECALL - chance);
        skill += excess * chance / (1.0f - chance);
        own += chance * (rival->iou[k] >= 0.0f ? rival->iou[k] : chance);
    }
    double spread = sqrt(fmax(t.probe_squares * t.guess_squares, 0.0));
    trust->agreement = spread > 0.0 ? ramp((float)(t.products / spread), clear_agreement) : 0.0f;
    float corroboration =
        fmaxf(trust->agreement, ramp(skill, high_skill) * ramp(skill - own, clear_lead));
    trust->weight =
        WEIGHT * ramp(skill, some_skill) * corroboration * txs_fast_exp(LEAD_POWER * (skill - own));
    return true;
}
